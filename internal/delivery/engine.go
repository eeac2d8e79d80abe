package delivery

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/oncehook/oncehook/internal/commit"
	"github.com/oncehook/oncehook/internal/publish"
	"github.com/oncehook/oncehook/internal/sleep"
	"github.com/oncehook/oncehook/internal/staging"
	"github.com/oncehook/oncehook/internal/subscription"
	"github.com/oncehook/oncehook/internal/topic"
	"github.com/oncehook/oncehook/kafkatx"
)

const (
	rejoinPause  = 500 * time.Millisecond
	barredPause  = 2 * time.Second
	leaveTimeout = 3 * time.Second
	// With the session timeout and a heartbeat, maxRebalanceDrain moves a dead replica's partitions within 25 s.
	maxRebalanceDrain = 7 * time.Second
)

// Shared is what all the engines of a process have in common.
type Shared struct {
	Cluster      *kafkatx.Cluster
	Checker      publish.Checker
	Stage        *staging.Stage
	Prefix       string
	NodeID       string
	OwnsNodeID   func(context.Context) bool // false once another process has it; that one's producers and members are then left alone
	DrainTimeout time.Duration              // how long deliveries in flight may take to finish and commit
	Log          *slog.Logger
}

// Config is what one engine runs.
type Config struct {
	Subscription subscription.Subscription
	Stamp        int64  // while any replica runs a higher one, this engine gets no partitions
	ClusterID    string // of the cluster that Origins belong to; the engine reads in no other, and waits while this is empty
	Origins      []subscription.Origin
	Ledger       Ledger
	Handler      Handler
	Filter       Filter // or nil
	Budget       *staging.Budget
	Pace         *Pace
	Journal      *Journal
	After        <-chan struct{} // if not nil, the engine joins its group once this has closed

	// Ends makes the engine a redrive: its topics hold dead letters, and it reads each partition up to its end.
	Ends map[topic.Partition]int64
	// OfTable makes the engine the check of the table whose name Subscription has.
	OfTable bool
}

// Engine runs one version of a subscription, a group session after another.
type Engine struct {
	shared    Shared
	sub       subscription.Subscription
	config    Config
	log       *slog.Logger
	origins   *origins
	committer *commit.Committer
	member    *kafkatx.Member
	stop      context.CancelFunc
	running   sync.WaitGroup

	mu      sync.Mutex
	session *session
	trouble error // why there is none
}

// Start runs a subscription until Stop.
func Start(shared Shared, config Config) *Engine {
	sub, kind := config.Subscription, "subscription"
	if config.OfTable {
		kind = "table"
	}
	log := shared.Log.With(kind, sub.Name)
	if config.Ends != nil {
		kind, log = "redrive", log.With("redrive", true)
	}
	ctx, stop := context.WithCancel(context.Background())
	e := &Engine{
		shared: shared, sub: sub, config: config, log: log, stop: stop,
		origins:   newOrigins(config.Origins),
		committer: commit.New(shared.Cluster, commit.ID(shared.Prefix, kind, sub.Name, shared.NodeID), config.Journal.meter.Commits(), log),
		member: shared.Cluster.Member(kafkatx.Membership{
			Group: sub.Group, InstanceID: shared.NodeID, Topics: sub.Topics, Owner: sub.ID, Stamp: config.Stamp,
		}),
	}
	committing, done := context.WithCancel(context.Background()) // a drain commits after ctx has ended
	e.running.Go(func() { e.origins.record(committing, config.Ledger, sub.ID, log) })
	e.running.Go(func() { defer done(); e.run(ctx) })
	return e
}

// Stop starts no more deliveries, lets those in flight commit for a bounded time, and leaves the group.
func (e *Engine) Stop() {
	e.stop()
	e.running.Wait()
}

func (e *Engine) redriving() bool { return e.config.Ends != nil }

func (e *Engine) run(ctx context.Context) {
	// The producer comes first: its new epoch settles whatever the last session or process left
	// undecided, so that the offsets read next are the truth.
	for e.shared.OwnsNodeID(ctx) && e.committer.Prepare(ctx) && e.awaitTurn(ctx) {
		err := e.runSession(ctx)
		if ctx.Err() != nil {
			break
		}
		if bars(err) {
			e.setTrouble(err)
			sleep.For(ctx, barredPause)
		} else if !errors.Is(err, kafkatx.ErrRebalancing) {
			e.setTrouble(err)
			sleep.For(ctx, rejoinPause)
		}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveTimeout)
	defer cancel()
	if e.shared.Cluster.Health() == nil && e.shared.OwnsNodeID(ctx) && e.barred() == nil {
		e.committer.Close(ctx)
		if err := e.member.Leave(ctx); err != nil {
			e.log.Warn("could not leave the group; its partitions move when the session times out", "error", err)
		}
	}
}

func (e *Engine) awaitTurn(ctx context.Context) bool {
	if e.config.ClusterID == "" { // the engine is replaced once the store has the id
		<-ctx.Done()
		return false
	}
	if e.config.After == nil {
		return true
	}
	select {
	case <-e.config.After:
		return true
	case <-ctx.Done():
		return false
	}
}

// runSession returns why the session ended. Its windows, tokens and commits end with it.
func (e *Engine) runSession(ctx context.Context) error {
	group, err := e.join(ctx)
	if err != nil {
		return err
	}
	open, end := context.WithCancelCause(ctx)
	defer end(nil)
	alive, kill := context.WithCancel(context.WithoutCancel(ctx))
	var background sync.WaitGroup
	defer background.Wait()
	defer kill()
	background.Go(func() { group.Keep(alive, end) })

	offsets, err := group.Offsets(open)
	if err == nil {
		err = e.startEmptyAdopted(open, group, offsets)
	}
	if err != nil {
		return errors.Join(context.Cause(open), err)
	}
	s := newSession(alive, e, group, offsets, func(cause error) { end(cause); kill() })
	defer s.close()
	e.setSession(s)
	defer e.setSession(nil)
	e.log.Info("reading", "partitions", len(group.Partitions))

	var work sync.WaitGroup
	work.Go(func() { s.fetcher.Run(open) })
	work.Go(func() { e.committer.Run(alive, s) })
	<-open.Done()
	cause := context.Cause(open)
	switch {
	case errors.Is(cause, kafkatx.ErrRebalancing):
		e.log.Info("joining the group again", "reason", cause)
		s.drain(min(e.shared.DrainTimeout, maxRebalanceDrain))
	case ctx.Err() != nil:
		s.drain(e.shared.DrainTimeout)
	}
	kill()
	work.Wait()
	return cause
}

func (e *Engine) setSession(s *session) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.session, e.trouble = s, nil
}

func (e *Engine) setTrouble(err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.trouble == nil || e.trouble.Error() != err.Error() {
		e.log.Warn("not reading; will join the group again", "error", err)
	}
	e.trouble = err
}
