package lookup

import (
	"context"
	"sync"

	"github.com/oncehook/oncehook/internal/topic"
	"github.com/oncehook/oncehook/kafkatx"
)

const (
	// A fetch of all partitions together aims at fetchBytes, and as much again may wait to be taken.
	fetchBytes     = 6 << 20
	leastStepBytes = 16 << 10
	mostStepBytes  = 1 << 20
)

// feed fetches on a goroutine of its own, so that the next records are on their way while the last go into the rows.
type feed struct {
	steps chan step
	stop  func()
}

// step is one partition's next records, or why there are none.
type step struct {
	kafkatx.Fetched
	partition int32
	stall     error
}

func (r *reading) follow(ctx context.Context) feed {
	ctx, cancel := context.WithCancel(ctx)
	stepBytes := min(max(fetchBytes/len(r.next), leastStepBytes), mostStepBytes)
	fetcher, steps := r.tables.cluster.Fetcher(true, stepBytes), make(chan step, min(fetchBytes/stepBytes, len(r.next)))
	for _, p := range topic.Partitions(r.topic, int32(len(r.next))) {
		from := kafkatx.Offset{Partition: p, Next: r.next[p.Index], TopicID: r.topicID, LeaderEpoch: r.leaderEpochs[p.Index]}
		fetcher.Follow(from, sink{p.Index, steps, ctx.Done()})
	}
	var fetching sync.WaitGroup
	fetching.Go(func() { fetcher.Run(ctx) })
	return feed{steps, func() { cancel(); fetching.Wait() }}
}

// sink is one partition's kafkatx.Sink.
type sink struct {
	partition int32
	steps     chan<- step
	stopped   <-chan struct{}
}

func (sink) HasRoom() bool                 { return true }
func (s sink) Add(fetched kafkatx.Fetched) { s.send(step{Fetched: fetched, partition: s.partition}) }
func (s sink) Stalled(err error)           { s.send(step{partition: s.partition, stall: err}) }

func (s sink) send(next step) {
	select {
	case s.steps <- next:
	case <-s.stopped:
	}
}
