package kafkatx

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/IBM/sarama"

	"github.com/oncehook/oncehook/internal/marker"
	"github.com/oncehook/oncehook/internal/problem"
	"github.com/oncehook/oncehook/internal/record"
)

// markerFetchBytes holds a marker many times over.
const markerFetchBytes = 4 << 10

// Judge says what became of a marker's transaction, by one read_committed fetch at its offset.
// Another topic by the same name proves nothing: a mirror copies aborted markers as ordinary records.
func (c *Cluster) Judge(ctx context.Context, m marker.Marker) (verdict marker.Verdict, err error) {
	err = c.asked(ctx, fmt.Sprintf("read topic %q", m.Topic), func(ctx context.Context) error {
		l, err := c.existing(ctx, m.Topic)
		if problem.Is(err, problem.TopicNotFound) || (err == nil && (m.Index >= l.count() || (m.TopicID != "" && l.id != m.TopicID))) {
			verdict = marker.Lost
			return nil
		}
		if err != nil {
			return err
		}
		block, err := c.fetchMarker(ctx, m)
		if err != nil {
			return err
		}
		verdict = judge(m, block)
		return nil
	})
	return verdict, err
}

func (c *Cluster) fetchMarker(ctx context.Context, m marker.Marker) (*sarama.FetchResponseBlock, error) {
	address, epoch, err := c.leaderOf(m.Partition)
	if err != nil {
		return nil, err
	}
	request := &sarama.FetchRequest{Version: 11, MaxBytes: markerFetchBytes, Isolation: sarama.ReadCommitted, SessionEpoch: -1}
	request.AddBlock(m.Topic, m.Index, m.Offset, markerFetchBytes, epoch)
	response, err := c.sendFetch(ctx, fetchLane, address, request)
	if err != nil {
		return nil, err
	}
	switch block := response.GetBlock(m.Topic, m.Index); {
	case block == nil: // a throttled broker answers with no partitions
		return nil, sarama.ErrOffsetNotAvailable
	case block.Err == sarama.ErrOffsetOutOfRange:
		return block, nil
	default:
		return block, answer(block.Err)
	}
}

// judge gives a final verdict only on seeing the nonce itself: brokers send aborted records too.
// A marker that is merely absent may have committed, and been removed since.
func judge(m marker.Marker, block *sarama.FetchResponseBlock) marker.Verdict {
	seen := func(committedOnly bool) bool {
		return slices.ContainsFunc(decodeBlock(m.Partition, m.Offset, block, committedOnly).Records, func(r record.Record) bool {
			return r.Offset == m.Offset && bytes.Equal(r.Key, m.Nonce[:])
		})
	}
	switch {
	case block.Err != sarama.ErrNoError:
		return marker.Lost
	case block.LastStableOffset <= m.Offset:
		return marker.Pending
	case seen(true):
		return marker.Committed
	case seen(false):
		return marker.Aborted
	case decodeBlock(m.Partition, m.Offset, block, false).Next == m.Offset:
		return marker.Pending // the answer was empty: the broker may read its offsets after its log
	default:
		return marker.Lost
	}
}
