package delivery

import (
	"context"
	"sync"
	"time"

	"github.com/oncehook/oncehook/internal/topic"
	"github.com/oncehook/oncehook/internal/window"
	"github.com/oncehook/oncehook/kafkatx"
)

// What one subscription's windows may hold, shared among its partitions.
const (
	inputBytes        = 32 << 20
	outputBytes       = 32 << 20
	leastWindowBytes  = 64 << 10
	mostWindowBytes   = 16 << 20
	mostWindowRecords = 8192
	mostFetchBytes    = 1 << 20
)

// session delivers the partitions of one group session. One lock guards it and its windows;
// requests, fetches and commits happen outside the lock.
type session struct {
	*Engine
	alive   context.Context // the session's life, which every request shares
	fail    func(cause error)
	group   *kafkatx.Session
	fetcher *kafkatx.Fetcher
	workers sync.WaitGroup

	mu         sync.Mutex
	partitions []*partition
	line       line
	gate       gate
	inFlight   int
	taken      []taking // in the transaction under way
	lastTake   time.Time
	commitErr  error
	closing    bool
	drained    chan struct{}
}

func newSession(alive context.Context, e *Engine, group *kafkatx.Session, offsets map[topic.Partition]kafkatx.Offset, fail func(error)) *session {
	own, all := group.Share()
	slots := max(e.sub.Concurrency*own/max(all, 1), 1)
	if !e.redriving() {
		e.config.Pace.setShare(float64(max(own, 1)) / float64(max(all, 1)))
	}
	rules := e.windowRules(own, slots)
	s := &session{
		Engine: e, alive: alive, fail: fail, group: group,
		fetcher: e.shared.Cluster.Fetcher(e.committedOnly(), min(rules.MaxBytes/2, mostFetchBytes)),
		gate:    gate{retry: e.sub.Retry, most: slots, allowed: slots},
		drained: make(chan struct{}, 1),
	}
	for _, id := range group.Partitions {
		offset, found := offsets[id]
		p := s.newPartition(id, offset, found, rules)
		s.partitions = append(s.partitions, p)
		if p.halt == nil && !e.sub.Paused {
			s.fetcher.Follow(p.position(), p)
		}
	}
	return s
}

func (e *Engine) windowRules(partitions, slots int) window.Rules {
	share := func(bytes int) int { return min(max(bytes/max(partitions, 1), leastWindowBytes), mostWindowBytes) }
	batch := e.sub.Batch
	batch.MaxBytes -= e.config.Handler.Overhead()
	if limit := e.config.Pace.rate(); limit > 0 { // no batch takes more than a second's worth
		batch.MaxRecords = min(batch.MaxRecords, max(int(limit), 1))
	}
	return window.Rules{
		Ordering: e.sub.Ordering, Batch: batch, Size: e.config.Handler.Size,
		MaxRecords:     max(mostWindowRecords, 2*batch.MaxRecords*slots/max(partitions, 1)),
		MaxBytes:       share(inputBytes),
		MaxOutputBytes: share(outputBytes),
	}
}

// drain starts nothing more, and waits until what is in flight has finished and committed.
func (s *session) drain(limit time.Duration) {
	timeout := time.After(limit)
	if inFlight := s.startNoMore(); inFlight > 0 {
		s.log.Info("starting no more deliveries, and waiting for those in flight", "in_flight", inFlight, "at_most", limit)
	}
	for !s.settled() {
		select {
		case <-s.drained:
		case <-s.alive.Done():
			return
		case <-timeout:
			s.log.Warn("stopped waiting for deliveries in flight; they will be delivered again", "waited", limit)
			return
		}
	}
}

func (s *session) startNoMore() (inFlight int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closing = true
	return s.inFlight
}

func (s *session) settled() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.partitions {
		if p.uncommitted() && s.shared.Cluster.Health() == nil {
			return false
		}
	}
	return s.inFlight == 0
}

// nudgeDrain tells a drain to look again.
func (s *session) nudgeDrain() {
	if s.closing {
		select {
		case s.drained <- struct{}{}:
		default:
		}
	}
}

// close follows the end of alive, the fetcher and the committer.
func (s *session) close() {
	s.startNoMore()
	s.workers.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.gate.alarm.stop()
	for _, p := range s.partitions {
		p.alarm.stop()
		s.config.Budget.Release(p.window.OutputBytes())
	}
}
