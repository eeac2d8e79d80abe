package store

import (
	"context"
	"database/sql"
	"slices"

	"github.com/oncehook/oncehook/internal/subscription"
)

const insertOrigin = `
	INSERT INTO origins (subscription_id, topic, topic_id, partition_index, start_offset, committed)
	VALUES ($1, $2, $3, $4, $5, $6)
	ON CONFLICT (subscription_id, topic, topic_id, partition_index) `

// Origins returns a subscription's origins, in order of topic, topic id and partition.
func (s *Store) Origins(ctx context.Context, subscriptionID string) (origins []subscription.Origin, err error) {
	err = s.read(ctx, func(ctx context.Context) error {
		origins, err = collect(ctx, s.db, scanOrigin, `
			SELECT topic, topic_id, partition_index, start_offset, committed FROM origins
			WHERE subscription_id = $1 ORDER BY topic, topic_id, partition_index`, subscriptionID)
		return err
	})
	return origins, err
}

// MarkCommitted stores these origins as Committed, whether or not they were stored before.
// A change can overtake it, so it passes over a subscription that is gone and a topic that it no longer reads.
func (s *Store) MarkCommitted(ctx context.Context, subscriptionID string, origins []subscription.Origin) error {
	return s.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		sub, found, err := find(ctx, tx, `id = $1`, subscriptionID)
		if !found {
			return err
		}
		for _, origin := range origins {
			if !slices.Contains(sub.Topics, origin.Topic) {
				continue
			}
			_, err := tx.ExecContext(ctx, insertOrigin+`DO UPDATE SET start_offset = $5, committed = $6`,
				subscriptionID, origin.Topic, origin.TopicID, origin.Partition, origin.Offset, true)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// addOrigins leaves a stored origin as it is: to move one would skip or repeat records.
func addOrigins(ctx context.Context, tx *sql.Tx, subscriptionID string, origins []subscription.Origin) error {
	for _, origin := range origins {
		_, err := tx.ExecContext(ctx, insertOrigin+`DO NOTHING`,
			subscriptionID, origin.Topic, origin.TopicID, origin.Partition, origin.Offset, origin.Committed)
		if err != nil {
			return err
		}
	}
	return nil
}

func dropOriginsOutside(ctx context.Context, tx *sql.Tx, subscriptionID string, topics []string) error {
	stored, err := collect(ctx, tx, scanText, `SELECT DISTINCT topic FROM origins WHERE subscription_id = $1`, subscriptionID)
	if err != nil {
		return err
	}
	for _, topic := range stored {
		if slices.Contains(topics, topic) {
			continue
		}
		if _, err := tx.ExecContext(ctx, `DELETE FROM origins WHERE subscription_id = $1 AND topic = $2`, subscriptionID, topic); err != nil {
			return err
		}
	}
	return nil
}

func scanOrigin(rows *sql.Rows) (origin subscription.Origin, err error) {
	err = rows.Scan(&origin.Topic, &origin.TopicID, &origin.Partition, &origin.Offset, &origin.Committed)
	return origin, err
}
