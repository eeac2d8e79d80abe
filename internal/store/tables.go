package store

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"github.com/oncehook/oncehook/internal/problem"
	"github.com/oncehook/oncehook/internal/subscription"
	"github.com/oncehook/oncehook/internal/table"
)

const tableColumns = `id, name, topic, row_check, dead_letter_topic, max_bytes, version, reading, created_at, updated_at`

// TableSnapshot is all that a replica needs to run a table. Its numbers rise as a Snapshot's do.
type TableSnapshot struct {
	table.Table
	Stamp, Revision int64
	ClusterID       string
	Origins         []subscription.Origin
}

// SaveTable inserts a table at Version 1, or else updates it from the version before. Origins, if there are any, replace its own.
//
// Its refusals are problem.PreconditionFailed, problem.TableInUse for another topic, and the rules'.
func (s *Store) SaveTable(ctx context.Context, t table.Table, origins []subscription.Origin, rules ...Rule) error {
	return s.change(ctx, func(ctx context.Context, tx *sql.Tx, revision int64) error {
		stored, found, err := findTable(ctx, tx, `name = $1`, t.Name)
		switch {
		case err != nil:
			return err
		case stored.Version != t.Version-1 || found && stored.ID != t.ID:
			return problem.New(problem.PreconditionFailed, "table %q was changed or deleted meanwhile: send the request again", t.Name)
		case found && stored.Topic != t.Topic:
			rules = append(slices.Clip(rules), unused(t.Name, "topic"))
		}
		if err := checkRules(ctx, tx, rules); err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `
			INSERT INTO table_definitions (`+tableColumns+`, stamp, revision) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $11)
			ON CONFLICT (id) DO UPDATE
			SET topic = $3, row_check = $4, dead_letter_topic = $5, max_bytes = $6, version = $7, reading = $8, updated_at = $10, stamp = $11, revision = $11`,
			t.ID, t.Name, t.Topic, append([]byte{}, t.Check...), t.DeadLetter, t.MaxBytes, t.Version, t.Reading, t.CreatedAt.UnixMilli(), t.UpdatedAt.UnixMilli(), revision)
		if err == nil && len(origins) > 0 {
			_, err = tx.ExecContext(ctx, `DELETE FROM table_origins WHERE table_id = $1`, t.ID)
		}
		if err != nil {
			return err
		}
		return tableOrigins.add(ctx, tx, t.ID, origins)
	})
}

// DeleteTable refuses with problem.TableNotFound or problem.TableInUse.
func (s *Store) DeleteTable(ctx context.Context, name string) error {
	return s.change(ctx, func(ctx context.Context, tx *sql.Tx, _ int64) error {
		if err := checkRules(ctx, tx, []Rule{unused(name, "")}); err != nil {
			return err
		}
		deleted, err := collect(ctx, tx, scanText, `DELETE FROM table_definitions WHERE name = $1 RETURNING id`, name)
		if err == nil && len(deleted) == 0 {
			return table.NotFound(name)
		}
		return err
	})
}

func unused(name, field string) Rule {
	return func(stored Definitions) error {
		for _, sub := range stored.Subscriptions {
			if slices.ContainsFunc(sub.Lookups, func(l subscription.Lookup) bool { return l.Table == name }) {
				return problem.New(problem.TableInUse, "subscription %q looks table %q up; remove that from its lookups first", sub.Name, name).At(field)
			}
		}
		return nil
	}
}

// checkLookups demands each table, and with the topic that the subscription's maker was allowed to read.
func checkLookups(ctx context.Context, tx *sql.Tx, lookups []subscription.Lookup) error {
	for _, lookup := range lookups {
		if _, found, err := findTable(ctx, tx, `name = $1 AND topic = $2`, lookup.Table, lookup.Topic); err != nil {
			return err
		} else if !found {
			return problem.New(problem.TableNotFound, "table %q was deleted or given another topic meanwhile", lookup.Table).At(lookup.Field())
		}
	}
	return nil
}

// Table returns the table of this name, or problem.TableNotFound.
func (s *Store) Table(ctx context.Context, name string) (t table.Table, err error) {
	err = s.read(ctx, func(ctx context.Context) error {
		stored, found, err := findTable(ctx, s.db, `name = $1`, name)
		if t = stored.Table; err == nil && !found {
			return table.NotFound(name)
		}
		return err
	})
	return t, err
}

// Tables returns every table, in order of name.
func (s *Store) Tables(ctx context.Context) (tables []table.Table, err error) {
	err = s.read(ctx, func(ctx context.Context) error { tables, err = allTables(ctx, s.db); return err })
	return tables, err
}

// TableRevisions is every table's Revision, by name.
func (s *Store) TableRevisions(ctx context.Context) (map[string]int64, error) {
	return s.revisions(ctx, `SELECT name, revision FROM table_definitions`)
}

// LoadTable is Load for a table.
func (s *Store) LoadTable(ctx context.Context, name string) (snapshot TableSnapshot, err error) {
	err = s.read(ctx, func(ctx context.Context) error {
		for {
			now, found, err := findTable(ctx, s.db, `name = $1`, name)
			switch {
			case err != nil:
				return err
			case !found:
				return table.NotFound(name)
			case now.Revision == snapshot.Revision:
				return nil
			}
			if now.Origins, err = tableOrigins.of(ctx, s.db, now.ID); err != nil {
				return err
			}
			if now.ClusterID, err = clusterID(ctx, s.db); err != nil {
				return err
			}
			snapshot = now
		}
	})
	return snapshot, err
}

// MarkChecked is MarkCommitted for the check of a table's rows.
func (s *Store) MarkChecked(ctx context.Context, tableID string, origins []subscription.Origin) error {
	return s.change(ctx, func(ctx context.Context, tx *sql.Tx, revision int64) error {
		topics, err := collect(ctx, tx, scanText, `UPDATE table_definitions SET revision = $1 WHERE id = $2 RETURNING topic`, revision, tableID)
		if err != nil {
			return err
		}
		return tableOrigins.mark(ctx, tx, tableID, topics, origins)
	})
}

func allTables(ctx context.Context, from querier) ([]table.Table, error) {
	stored, err := collect(ctx, from, scanTable, `SELECT `+tableColumns+`, stamp, revision FROM table_definitions ORDER BY name`)
	return convertEach(stored, func(t TableSnapshot) table.Table { return t.Table }), err
}

func findTable(ctx context.Context, from querier, condition string, args ...any) (TableSnapshot, bool, error) {
	stored, err := collect(ctx, from, scanTable, `SELECT `+tableColumns+`, stamp, revision FROM table_definitions WHERE `+condition, args...)
	if err != nil || len(stored) == 0 {
		return TableSnapshot{}, false, err
	}
	return stored[0], true, nil
}

func scanTable(rows *sql.Rows) (t TableSnapshot, err error) {
	var check []byte
	var created, updated int64
	err = rows.Scan(&t.ID, &t.Name, &t.Topic, &check, &t.DeadLetter, &t.MaxBytes, &t.Version, &t.Reading, &created, &updated, &t.Stamp, &t.Revision)
	t.Check, t.CreatedAt, t.UpdatedAt = string(check), time.UnixMilli(created).UTC(), time.UnixMilli(updated).UTC()
	return t, err
}
