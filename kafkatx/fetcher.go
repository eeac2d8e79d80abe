package kafkatx

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/oncehook/oncehook/internal/topic"
)

const (
	longPoll        = 5 * time.Second
	firstFetchBytes = 64 << 10
	leastFetchBytes = 4 << 10
	quietFailures   = 5 // a leader that moves is no news
)

// Sink takes one partition's records. A Fetcher calls it from one goroutine.
type Sink interface {
	// HasRoom says whether to fetch more. When it turns true, call Fetcher.Wake.
	HasRoom() bool
	// Add takes the next step through the partition, which may be empty.
	Add(Fetched)
	// Stalled says why fetching fails. It is tried again, except after ErrOffsetBeyondLog.
	Stalled(error)
}

// Fetcher reads partitions for as long as each one's sink has room.
//
// A partition that finds room while its leader's long poll is out does not wait for that to end. It
// starts another and takes the idle partitions along, so that the two merge when the first runs out.
type Fetcher struct {
	cluster       *Cluster
	committedOnly bool
	stepBytes     int
	feeds         []*feed
	wake          chan struct{}
	replies       chan fetchReply
}

type feed struct {
	topic.Partition
	topicID  string
	sink     Sink
	offset   int64
	read     LeaderEpoch // of the offset
	validIn  int32       // the last leader epoch whose log is known to lead up to the offset
	start    int64       // of the log, as last told to the sink
	replica  replicaChoice
	maxBytes int
	asking   int // requests out for this offset
	behind   bool
	failures int
	restTill time.Time
	halted   bool
}

type fetchRequest struct {
	feeds  []*feed
	wants  []want
	needed bool
}

type fetchReply struct {
	*fetchRequest
	results []fetchResult
}

// Fetcher makes a fetcher that aims to hand a sink at most stepBytes at a time.
func (c *Cluster) Fetcher(committedOnly bool, stepBytes int) *Fetcher {
	return &Fetcher{cluster: c, committedOnly: committedOnly, stepBytes: stepBytes, wake: make(chan struct{}, 1), replies: make(chan fetchReply)}
}

// Follow adds a partition, before Run. The sink gets no record of a topic with another id than from.TopicID, if that is set.
func (f *Fetcher) Follow(from Offset, sink Sink) {
	f.feeds = append(f.feeds, &feed{
		Partition: from.Partition, topicID: from.TopicID, sink: sink, offset: from.Next, read: from.LeaderEpoch, validIn: -1,
		maxBytes: min(firstFetchBytes, f.stepBytes), behind: true,
	})
}

// Wake makes the fetcher ask the sinks for room again.
func (f *Fetcher) Wake() {
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

// Run fetches until ctx ends.
func (f *Fetcher) Run(ctx context.Context) {
	var requests sync.WaitGroup
	defer requests.Wait()
	rested := time.NewTimer(longPoll)
	defer rested.Stop()
	for {
		now := time.Now()
		for to, request := range f.plan(now) {
			if request.needed {
				f.send(ctx, &requests, to, request)
			}
		}
		rested.Reset(f.shortestRest(now))
		select {
		case <-ctx.Done():
			return
		case <-f.wake:
		case <-rested.C:
		case reply := <-f.replies:
			f.take(reply)
		}
	}
}

func (f *Fetcher) plan(now time.Time) map[route]*fetchRequest {
	requests := map[route]*fetchRequest{}
	for _, feed := range f.feeds {
		if feed.halted || feed.restTill.After(now) || (feed.asking > 0 && feed.behind) {
			continue
		}
		to, w, err := f.route(feed, now)
		switch {
		case (err != nil || to.purpose != validation) && !feed.sink.HasRoom(): // a truncation can give a sink room
			continue
		case err != nil:
			feed.fail(err)
			continue
		case feed.asking > 0 && (to.purpose == validation || to.purpose == chooseReplica):
			continue
		case requests[to] == nil:
			requests[to] = &fetchRequest{}
		}
		request := requests[to]
		request.feeds, request.wants = append(request.feeds, feed), append(request.wants, w)
		request.needed = request.needed || feed.asking == 0
	}
	return requests
}

func (f *Fetcher) send(ctx context.Context, requests *sync.WaitGroup, to route, request *fetchRequest) {
	wait := longPoll
	for _, feed := range request.feeds {
		feed.asking++
		stalled := feed.failures > quietFailures // its sink is waiting to hear that the stall is over
		needsEpoch := !feed.read.Known && feed.offset > 0 && feed.behind
		if stalled || needsEpoch || to.purpose == chooseReplica {
			wait = 0
		}
	}
	requests.Go(func() {
		reply := fetchReply{fetchRequest: request}
		if to.purpose == validation {
			reply.results = f.cluster.validate(ctx, to.address, request.wants)
		} else {
			reply.results = f.cluster.fetch(ctx, to.address, request.wants, f.committedOnly, wait)
		}
		f.cluster.confirmTopics(ctx, to.address, request.wants, reply.results)
		select {
		case f.replies <- reply:
		case <-ctx.Done():
		}
	})
}

func (f *Fetcher) shortestRest(now time.Time) time.Duration {
	shortest := time.Hour
	for _, feed := range f.feeds {
		if rest := feed.restTill.Sub(now); rest > 0 {
			shortest = min(shortest, rest)
		}
	}
	return shortest
}

func (f *Fetcher) take(reply fetchReply) {
	moved := false
	for i, result := range reply.results {
		moved = moved || (result.err == nil && result.Next > reply.wants[i].offset)
	}
	now := time.Now()
	for i, feed := range reply.feeds {
		w, result := reply.wants[i], reply.results[i]
		if feed.halted || feed.offset != w.offset || feed.read != w.read {
			continue // another request has brought this already
		}
		feed.asking--
		switch {
		case result.err != nil && w.purpose == readFollower:
			feed.replica.leaveFollower(result.err, now)
			continue
		case result.err != nil:
			feed.fail(result.err)
			continue
		case w.purpose == chooseReplica:
			feed.replica.choose(w, result, now)
		case result.behind && !moved: // the broker holds back; do not spin
			feed.restTill = now.Add(50 * time.Millisecond)
		}
		feed.advance(w, result, f.stepBytes)
	}
}

// advance hands a result to the sink, if it has any news.
func (f *feed) advance(w want, result fetchResult, stepBytes int) {
	moved := result.Next != f.offset || len(result.Epochs) > 0
	if moved || w.purpose == validation {
		f.validIn = w.epoch
	}
	if f.behind = result.behind; moved {
		f.offset, f.asking = result.Next, 0
		f.resize(result, stepBytes)
	} else if f.failures == 0 && result.Start <= f.start {
		return
	}
	if len(result.Epochs) > 0 {
		f.read = result.Epochs[len(result.Epochs)-1]
	}
	f.failures, f.start = 0, max(f.start, result.Start)
	f.sink.Add(result.Fetched)
}

// resize steers by what a fetch held once decompressed: the broker's limit counts compressed bytes.
func (f *feed) resize(result fetchResult, stepBytes int) {
	switch {
	case result.bytes > stepBytes:
		f.maxBytes = max(f.maxBytes/2, leastFetchBytes)
	case result.bytes < stepBytes/2 && result.behind:
		f.maxBytes = min(f.maxBytes*2, stepBytes)
	}
}

// fail leaves finding a new leader to the cluster's watch.
func (f *feed) fail(err error) {
	f.failures++
	f.behind = true
	f.halted = errors.Is(err, ErrOffsetBeyondLog)
	f.restTill = time.Now().Add(min(time.Duration(f.failures)*100*time.Millisecond, time.Second))
	if errors.Is(err, context.DeadlineExceeded) {
		f.maxBytes = max(f.maxBytes/2, leastFetchBytes) // perhaps too much for a slow link
		f.failures = max(f.failures, quietFailures+1)   // the sink has been left behind for long enough
	}
	if f.halted {
		f.sink.Stalled(err)
	} else if f.failures > quietFailures {
		f.sink.Stalled(explain(fmt.Sprintf("fetch partition %d of topic %q", f.Index, f.Topic), err))
	}
}
