package kafkatx

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/IBM/sarama"

	"github.com/oncehook/oncehook/internal/record"
	"github.com/oncehook/oncehook/internal/topic"
)

const (
	responseBytes = 8 << 20
	fetchTimeout  = 8 * time.Second
)

// ErrOffsetBeyondLog means that a log ends before its reader's offset, and no leader epoch says where to go on.
var ErrOffsetBeyondLog = errors.New("the offset lies beyond the end of the log")

// Fetched is one step through a partition.
type Fetched struct {
	Records []record.Record
	Next    int64 // past the records, and past the markers, aborted records and gaps that follow them
	Lost    int64 // offsets before Next that retention removed unread
	Start   int64 // retention has removed at least the offsets before this one

	// Epochs are the leader epochs that begin in this step, in order.
	Epochs []LeaderEpoch
	// Truncated is how many offsets Next has moved back, because Kafka lost them. Such a step has no records.
	Truncated int64
}

type want struct {
	topic.Partition
	offset   int64
	epoch    int32 // of the current leader
	maxBytes int
	topicID  string      // empty if any topic by the name will do
	read     LeaderEpoch // of the offset
	purpose  purpose     // the same for all the wants of a request
}

type fetchResult struct {
	Fetched
	bytes    int    // held by what the broker sent, once decompressed
	behind   bool   // the broker has more
	follower string // the address of the replica that the leader names in its place
	err      error
}

// fetch sends one request to one broker, and gives a result for each want.
func (c *Cluster) fetch(ctx context.Context, address string, wants []want, committedOnly bool, wait time.Duration) []fetchResult {
	ctx, cancel := context.WithTimeout(ctx, wait+fetchTimeout)
	defer cancel()
	request := newFetchRequest(committedOnly, wait)
	if wants[0].purpose == chooseReplica {
		request.RackID = c.config.Rack
	}
	for _, w := range wants {
		request.AddBlock(w.Topic, w.Index, w.offset, int32(w.maxBytes), w.epoch)
	}
	response, err := c.sendFetch(ctx, fetchLane, address, request)
	// One corrupt batch spoils the whole answer, and must not hold up the other partitions.
	if _, corrupt := errors.AsType[sarama.PacketDecodingError](err); corrupt && len(wants) > 1 {
		half := len(wants) / 2
		return append(c.fetch(ctx, address, wants[:half], committedOnly, 0), c.fetch(ctx, address, wants[half:], committedOnly, 0)...)
	}
	results, total := make([]fetchResult, len(wants)), 0
	for i, w := range wants {
		if results[i].err = err; err == nil {
			results[i] = c.readBlock(ctx, w, response.GetBlock(w.Topic, w.Index), committedOnly)
			total += results[i].bytes
		}
	}
	// Records point into the response, so a few that wait long would keep all the others alive.
	for _, result := range results {
		if kept := record.Footprint(result.Records); kept < total/8 {
			record.Detach(result.Records)
		}
	}
	return results
}

func newFetchRequest(committedOnly bool, wait time.Duration) *sarama.FetchRequest {
	return &sarama.FetchRequest{
		Version: 11, MaxWaitTime: milliseconds32(wait), MinBytes: 1, MaxBytes: responseBytes,
		Isolation: isolation(committedOnly), SessionEpoch: -1,
	}
}

func (c *Cluster) sendFetch(ctx context.Context, lane lane, address string, request *sarama.FetchRequest) (response *sarama.FetchResponse, err error) {
	err = c.pool.call(ctx, lane, address, func(b *sarama.Broker) (err error) {
		if response, err = b.Fetch(request); err != nil {
			return err
		}
		return answer(sarama.KError(response.ErrorCode))
	})
	return response, err
}

func (c *Cluster) readBlock(ctx context.Context, w want, block *sarama.FetchResponseBlock, committedOnly bool) fetchResult {
	switch {
	case block == nil: // a throttled broker answers with no partitions
		return fetchResult{Fetched: Fetched{Next: w.offset}, behind: true}
	case block.Err == sarama.ErrOffsetOutOfRange && w.purpose != readFollower:
		return c.outOfRange(ctx, w)
	case block.Err != sarama.ErrNoError:
		return fetchResult{err: block.Err}
	}
	result := decodeBlock(w.Partition, w.offset, block, committedOnly)
	end := block.HighWaterMarkOffset
	if committedOnly {
		end = block.LastStableOffset
	}
	result.behind = result.Next < end
	if len(result.Epochs) > 0 && w.read.Known && result.Epochs[0].Number == w.read.Number {
		result.Epochs = result.Epochs[1:] // it began in an earlier step
	}
	if w.purpose == readFollower {
		return result
	}
	result.Start = block.LogStartOffset
	if !w.read.Known && len(result.Epochs) == 0 && result.Next <= block.HighWaterMarkOffset {
		result.Epochs = w.currentEpochAt(result.Next)
	}
	if w.purpose == chooseReplica {
		result.follower = c.addressOf(block.PreferredReadReplica)
	}
	return result
}

// currentEpochAt gives an offset that was not reached by reading the epoch of the leader that has accepted it.
func (w want) currentEpochAt(offset int64) []LeaderEpoch {
	if w.epoch < 0 || offset == 0 {
		return nil
	}
	return []LeaderEpoch{{Known: true, Number: w.epoch, Since: offset}}
}

// outOfRange never resets in silence: it counts what retention took, and gives up on a log that shrank.
func (c *Cluster) outOfRange(ctx context.Context, w want) fetchResult {
	if _, err := c.existing(ctx, w.Topic); err != nil {
		return fetchResult{err: err}
	}
	held, err := c.ranges(ctx, []topic.Partition{w.Partition}, false)
	switch _, epoch, _ := c.leaderOf(w.Partition); {
	case err != nil:
		return fetchResult{err: err}
	case epoch != w.epoch: // the offset must first be validated against the new leader's log
		return fetchResult{err: sarama.ErrFencedLeaderEpoch}
	case w.offset < held[0].Start:
		start := held[0].Start
		return fetchResult{Fetched: Fetched{Next: start, Lost: start - w.offset, Start: start, Epochs: w.currentEpochAt(start)}, behind: true}
	case w.offset > held[0].End:
		return fetchResult{err: fmt.Errorf("%w: it is %d, and the log ends at %d", ErrOffsetBeyondLog, w.offset, held[0].End)}
	default:
		return fetchResult{err: sarama.ErrOffsetNotAvailable}
	}
}
