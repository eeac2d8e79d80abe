package store

import (
	"context"
	"database/sql"

	"github.com/oncehook/oncehook/internal/subscription"
)

// Spans returns a subscription's spans, in order of topic, topic id and partition.
func (s *Store) Spans(ctx context.Context, name string) (spans []subscription.Span, err error) {
	err = s.read(ctx, func(ctx context.Context) error {
		spans, err = collect(ctx, s.db, scanSpan, `
			SELECT topic, topic_id, partition_index, floor_offset, end_offset, started FROM spans
			WHERE subscription = $1 ORDER BY topic, topic_id, partition_index`, name)
		return err
	})
	return spans, err
}

// SaveSpans stores all of these spans or none, each in place of its partition's.
// Spans go by name and outlive a subscription, as its dead letters do.
func (s *Store) SaveSpans(ctx context.Context, name string, spans []subscription.Span) error {
	return s.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		for _, span := range spans {
			_, err := tx.ExecContext(ctx, `
				INSERT INTO spans (subscription, topic, topic_id, partition_index, floor_offset, end_offset, started)
				VALUES ($1, $2, $3, $4, $5, $6, $7)
				ON CONFLICT (subscription, topic, topic_id, partition_index)
				DO UPDATE SET floor_offset = $5, end_offset = $6, started = $7`,
				name, span.Topic, span.TopicID, span.Partition, span.Floor, span.End, span.Started)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func scanSpan(rows *sql.Rows) (span subscription.Span, err error) {
	err = rows.Scan(&span.Topic, &span.TopicID, &span.Partition, &span.Floor, &span.End, &span.Started)
	return span, err
}
