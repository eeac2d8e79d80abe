package store

import (
	"context"
	"database/sql"

	"github.com/oncehook/oncehook/internal/subscription"
)

// Snapshot is all that a replica needs to run a subscription.
type Snapshot struct {
	subscription.Subscription
	Stamp     int64  // rises with each change or seek, and from a deleted subscription to the next of its name
	Revision  int64  // rises with those, and with each write to Origins or Spans
	ClusterID string // of the Kafka cluster that Origins and Spans belong to
	Origins   []subscription.Origin
	Spans     []subscription.Span
}

// Revisions is every subscription's Revision, by name.
func (s *Store) Revisions(ctx context.Context) (map[string]int64, error) {
	return s.revisions(ctx, `SELECT name, revision FROM subscriptions`)
}

func (s *Store) revisions(ctx context.Context, query string) (map[string]int64, error) {
	revisions := map[string]int64{}
	return revisions, s.read(ctx, func(ctx context.Context) error {
		_, err := collect(ctx, s.db, func(rows *sql.Rows) (name string, err error) {
			var revision int64
			err = rows.Scan(&name, &revision)
			revisions[name] = revision
			return name, err
		}, query)
		return err
	})
}

// Load returns a subscription as it was at one moment, or problem.SubscriptionNotFound.
// It takes no lock: it reads again if the revision has moved meanwhile.
func (s *Store) Load(ctx context.Context, name string) (snapshot Snapshot, err error) {
	err = s.read(ctx, func(ctx context.Context) error {
		for read := false; ; read = true {
			now, err := collect(ctx, s.db, func(rows *sql.Rows) (at Snapshot, err error) {
				err = rows.Scan(&at.Stamp, &at.Revision)
				return at, err
			}, `SELECT stamp, revision FROM subscriptions WHERE name = $1`, name)
			switch {
			case err != nil:
				return err
			case len(now) == 0:
				return subscription.NotFound(name)
			case read && now[0].Revision == snapshot.Revision:
				return nil
			}
			snapshot = now[0]
			if err := snapshot.fill(ctx, s.db, name); err != nil {
				return err
			}
		}
	})
	return snapshot, err
}

func (s *Snapshot) fill(ctx context.Context, from querier, name string) (err error) {
	if s.Subscription, _, err = find(ctx, from, `name = $1`, name); err != nil {
		return err
	}
	if s.Origins, err = subscriptionOrigins.of(ctx, from, s.ID); err != nil {
		return err
	}
	if s.ClusterID, err = clusterID(ctx, from); err != nil {
		return err
	}
	s.Spans, err = spansOf(ctx, from, name)
	return err
}

func revise(ctx context.Context, tx *sql.Tx, name string, revision int64) error {
	_, err := tx.ExecContext(ctx, `UPDATE subscriptions SET revision = $1 WHERE name = $2`, revision, name)
	return err
}
