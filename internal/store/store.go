// Package store keeps subscriptions, and where each began, in a SQL database. Offsets live in Kafka.
package store

import (
	"context"
	"database/sql"
	"errors"
	"sync/atomic"
	"time"

	"github.com/oncehook/oncehook/internal/problem"
)

const (
	// useTimeout bounds one use of the store, its wait behind other uses included.
	useTimeout = 3 * time.Second
	// probeTimeout is shorter, as whoever asks about health is impatient.
	probeTimeout = 500 * time.Millisecond
	// probeBytes is several pages, so that a probe needs room as a new subscription does.
	probeBytes = 32 << 10
)

// Store is the gateway's database. It is safe for concurrent use. While the database cannot be used,
// methods fail promptly with problem.StoreUnavailable, and they work again as soon as it can.
type Store struct {
	db   *sql.DB
	file *file // nil in memory

	// Writers queue here. SQLite would have them poll, each holding a connection that a reader could use.
	writeTurn chan struct{}
	// suspect is set by any failure and cleared only by a probe: a locked or full database still serves reads.
	suspect atomic.Bool
}

// Close releases the database. It is safe to call twice.
func (s *Store) Close() error {
	return s.db.Close()
}

// Health is nil unless a use has failed and a fresh probe, which really writes, fails too.
func (s *Store) Health(ctx context.Context) error {
	if !s.suspect.Load() {
		return nil
	}
	return s.use(ctx, probeTimeout, s.probe)
}

// probe commits twice, because pages that one transaction both fills and frees need never reach the disk.
func (s *Store) probe(ctx context.Context) error {
	err := s.transact(ctx, func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO health_probes (padding) VALUES ($1)`, make([]byte, probeBytes))
		return err
	})
	if err != nil {
		return err
	}
	return s.transact(ctx, func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `DELETE FROM health_probes`)
		s.suspect.Store(false) // a failure from here on sets it again
		return err
	})
}

// read runs queries that change nothing.
func (s *Store) read(ctx context.Context, queries func(context.Context) error) error {
	return s.use(ctx, useTimeout, queries)
}

// write runs change in one transaction.
func (s *Store) write(ctx context.Context, change func(context.Context, *sql.Tx) error) error {
	return s.use(ctx, useTimeout, func(ctx context.Context) error { return s.transact(ctx, change) })
}

// use runs work under a deadline, and turns a failure of the database into a problem.
func (s *Store) use(ctx context.Context, timeout time.Duration, work func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := work(bounded)
	if _, answered := errors.AsType[*problem.Error](err); answered || err == nil {
		return err
	}
	if ctx.Err() != nil {
		return ctx.Err() // the caller left, which says nothing about the database
	}
	if bounded.Err() != nil {
		err = errors.Join(err, context.DeadlineExceeded)
	}
	s.suspect.Store(true)
	return problem.New(problem.StoreUnavailable, "the database %s cannot be used: %s", s.file, explain(err))
}

func (s *Store) transact(ctx context.Context, change func(context.Context, *sql.Tx) error) error {
	select {
	case s.writeTurn <- struct{}{}:
		defer func() { <-s.writeTurn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := s.file.checkInPlace(); err != nil {
		return err
	}
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	// A cancelled transaction would be rolled back in the background, perhaps during the next writer's turn.
	tx, err := conn.BeginTx(context.WithoutCancel(ctx), nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := change(ctx, tx); err != nil {
		return err
	}
	return tx.Commit()
}

// querier is a database or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// collect runs a query and scans each of its rows.
func collect[T any](ctx context.Context, from querier, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	rows, err := from.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	var all []T
	for rows.Next() {
		one, err := scan(rows)
		if err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, rows.Err()
}

func scanText(rows *sql.Rows) (text string, err error) {
	err = rows.Scan(&text)
	return text, err
}
