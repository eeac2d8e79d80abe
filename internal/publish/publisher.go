package publish

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/oncehook/oncehook/internal/commit"
	"github.com/oncehook/oncehook/internal/metrics"
	"github.com/oncehook/oncehook/internal/problem"
	"github.com/oncehook/oncehook/internal/record"
	"github.com/oncehook/oncehook/internal/staging"
	"github.com/oncehook/oncehook/internal/topic"
)

// Config is what a Publisher needs.
type Config struct {
	Checker
	Prefix, NodeID string
	Ledger         Ledger
	Budget         *staging.Budget
	Patience       time.Duration // how long aborted commits are tried again for a waiting caller
	Meter          *metrics.Commits
	Log            *slog.Logger
}

// Publisher commits the publishes of many callers together.
type Publisher struct {
	Config

	// Every call takes the shared lane. But for a while after a marker has made a transaction slow or
	// cost it its commit, marked calls go aside, where they can hold up only one another.
	shared, aside lane
	divertedAt    atomic.Pointer[time.Time]

	stop    context.CancelFunc
	running sync.WaitGroup
}

// lane is a committer and the calls that wait for it.
type lane struct {
	committer *commit.Committer
	queue     queue
}

// Start makes a publisher and its producers, which settle what a crash left open.
func Start(config Config) *Publisher {
	ctx, stop := context.WithCancel(context.Background())
	p := &Publisher{Config: config, stop: stop}
	start := func(l *lane, kind string, ledgerWait time.Duration) {
		l.committer = commit.New(p.Cluster, commit.ID(p.Prefix, kind, "0", p.NodeID), p.Meter, p.Log)
		l.queue.wake = l.committer.Wake
		l.queue.mark = func(calls []*call) *marking { return p.newMarking(calls, ledgerWait) }
		p.running.Go(func() { l.committer.Run(ctx, &l.queue) })
	}
	start(&p.shared, "rest", sharedLedgerWait)
	start(&p.aside, "aside", p.Cluster.TransactionTimeout())
	return p
}

// Close cuts short the commits under way, if there are any.
func (p *Publisher) Close(ctx context.Context) {
	p.stop()
	p.running.Wait()
	p.shared.committer.Close(ctx)
	p.aside.committer.Close(ctx)
}

// Ready is nil if the gateway can commit, and else says why not.
func (p *Publisher) Ready() error { return p.trouble(&p.shared) }

func (p *Publisher) trouble(l *lane) error {
	if err := p.Cluster.Health(); err != nil {
		return err
	}
	return l.committer.Trouble()
}

// Commit checks records, which keep a body of bodyBytes alive, and commits all or none. Unless its
// error is OutcomeUnknown, nothing was written. It gives each record its partition and offset.
func (p *Publisher) Commit(ctx context.Context, records []record.Record, bodyBytes int) error {
	if len(records) == 0 {
		return nil
	}
	return p.commit(ctx, records, bodyBytes, nil)
}

func (p *Publisher) commit(ctx context.Context, records []record.Record, bodyBytes int, marked *Marked) error {
	if err := p.Check(ctx, records); err != nil {
		return err
	}
	if err := p.Cluster.Health(); err != nil {
		return err
	}
	for i := range records { // or it would hold up, and then fail, the callers who share its transaction
		if err := p.Cluster.ConfirmWritable(ctx, topic.Partition{Topic: records[i].Topic, Index: records[i].Partition}); err != nil {
			return unavailable(err)
		}
	}
	waiting := &call{records: records, bytes: staging.Cost(records, bodyBytes), done: make(chan error, 1), marked: marked}
	if !p.Budget.Take(waiting.bytes, false) {
		return problem.New(problem.Overloaded, "too much is waiting to commit, and nothing was written; try again shortly")
	}
	defer p.Budget.Release(waiting.bytes)
	l := &p.shared
	if marked != nil && p.diverted() {
		l = &p.aside
	}
	l.queue.add(waiting)
	return p.await(ctx, l, waiting)
}

// await leaves early only with a call that is in no transaction, so that its answer is honest.
func (p *Publisher) await(ctx context.Context, l *lane, waiting *call) error {
	deadline := time.Now().Add(p.Patience)
	look := time.NewTicker(time.Second)
	defer look.Stop()
	for {
		select {
		case err := <-waiting.done:
			return err
		case now := <-look.C:
			trouble := p.trouble(l)
			if (trouble != nil || ctx.Err() != nil || now.After(deadline)) && l.queue.withdraw(waiting) {
				return unavailable(trouble, waiting.aborted)
			}
		}
	}
}

func unavailable(causes ...error) error {
	for _, cause := range causes {
		if cause != nil {
			return problem.New(problem.KafkaUnavailable, "nothing was written: %v", cause)
		}
	}
	return problem.New(problem.KafkaUnavailable, "nothing was written: Kafka is too slow to take the commits ahead of this one")
}
