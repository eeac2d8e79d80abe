// Package migrations holds the database's schema as embedded SQL, a folder for each kind of database.
// A released file is never edited: a change is a new file with the next number.
package migrations

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
)

// Table records the migrations that a database has had.
const Table = "oncehook_migrations"

//go:embed sqlite/*.sql
var files embed.FS

// UpSQLite brings a SQLite database up to date. It refuses one that a newer version has migrated.
func UpSQLite(ctx context.Context, db *sql.DB) error {
	provider, err := sqliteProvider(db)
	if err != nil {
		return err
	}
	current, known, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if current > known {
		return fmt.Errorf("a newer version of the gateway wrote it (schema %d; this version knows up to %d): "+
			"run that version, or restore a backup from before the upgrade", current, known)
	}
	_, err = provider.Up(ctx)
	return err
}

func sqliteProvider(db *sql.DB) (*goose.Provider, error) {
	folder, err := fs.Sub(files, "sqlite")
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(goose.DialectSQLite3, db, folder,
		goose.WithTableName(Table), goose.WithDisableGlobalRegistry(true))
}
