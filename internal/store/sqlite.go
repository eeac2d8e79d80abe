package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/oncehook/oncehook/migrations"
)

const fileConnections = 4

// connectionOptions hold for every connection. A transaction takes the write lock as it begins, so that
// what it has read stays true, and waits for that lock no longer than a health probe may take.
var connectionOptions = url.Values{
	"_txlock": {"immediate"},
	"_pragma": {
		fmt.Sprintf("busy_timeout(%d)", probeTimeout.Milliseconds()),
		"synchronous(FULL)",
		"foreign_keys(ON)",
		"secure_delete(ON)", // a deleted subscription's headers are secrets
	},
}.Encode()

// Open opens the SQLite database at path, creating it if need be, and brings its schema up to date.
func Open(ctx context.Context, path string) (*Store, error) {
	if err := checkIsPath(path); err != nil {
		return nil, err
	}
	found, err := ensureFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot open the database %q: %w", path, err)
	}
	// mode=rw: if the file goes missing, a new connection must not make an empty one.
	return open(ctx, found, found.uri()+"?mode=rw&"+connectionOptions, fileConnections)
}

// OpenMemory opens an empty database that lasts until Close.
func OpenMemory(ctx context.Context) (*Store, error) {
	return open(ctx, nil, "file::memory:?"+connectionOptions, 1) // a second connection would be a second database
}

func open(ctx context.Context, file *file, source string, connections int) (*Store, error) {
	db, err := sql.Open("sqlite", source)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	if err := prepare(ctx, db); err != nil {
		_ = db.Close()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, fmt.Errorf("cannot open the database %s: %s", file, explain(err))
	}
	return &Store{db: db, file: file, writeTurn: make(chan struct{}, 1)}, nil
}

// prepare changes nothing until it knows that the database is the gateway's.
func prepare(ctx context.Context, db *sql.DB) error {
	tables, err := collect(ctx, db, scanText, `SELECT name FROM sqlite_schema WHERE type = 'table'`)
	if err != nil {
		return err
	}
	if len(tables) > 0 && !slices.Contains(tables, migrations.Table) {
		return errors.New("it holds another program's tables: give --database a file of its own")
	}
	if _, err := db.ExecContext(ctx, `PRAGMA journal_mode = WAL`); err != nil {
		return err
	}
	return migrations.UpSQLite(ctx, db)
}

// checkIsPath refuses what is meant as something other than a path. It repeats none of it: there may be a password.
func checkIsPath(path string) error {
	const cure = "give --database the path of a SQLite file, such as gateway.db"
	lower := strings.ToLower(strings.TrimSpace(path))
	scheme, _, isURL := strings.Cut(lower, "://")
	switch {
	case lower == "":
		return errors.New("no database is named: " + cure)
	case lower == ":memory:":
		return errors.New("a database in memory would forget every subscription at exit: use `gateway dev`, or " + cure)
	case isURL && strings.Contains(scheme, "postgres"), !isURL && strings.Contains(lower, "password="):
		return errors.New("PostgreSQL is not supported by this version: " + cure)
	case isURL:
		return errors.New("the database is named by a URL: " + cure)
	}
	return nil
}

// explain gives the cause of a failure and, where it is known, the cure.
func explain(err error) string {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		const primaryCode = 0xff
		switch failure.Code() & primaryCode {
		case sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED:
			return "another process has it locked: end that process's transaction"
		case sqlite3.SQLITE_FULL:
			return "it or its disk is full: free some space"
		case sqlite3.SQLITE_NOTADB:
			return "the file is not a SQLite database: give --database another path, or restore a backup"
		case sqlite3.SQLITE_CORRUPT:
			return "the file is damaged: restore a backup"
		case sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM:
			return fmt.Sprintf("%v: the file and its directory must exist, and be writable by the gateway's user", failure)
		case sqlite3.SQLITE_IOERR:
			return fmt.Sprintf("%v: check that its disk is mounted, healthy and not full", failure)
		}
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return "it did not answer in time: check that its disk is healthy, and that no other process has it locked"
	}
	return err.Error()
}
