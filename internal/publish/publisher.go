package publish

import (
	"context"
	"log/slog"
	"sync"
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
	TransactionalID string
	Budget          *staging.Budget
	Patience        time.Duration // how long aborted commits are tried again for a waiting caller
	Meter           *metrics.Commits
	Log             *slog.Logger
}

// Publisher commits the publishes of many callers together.
type Publisher struct {
	Config
	committer *commit.Committer
	queue     queue
	stop      context.CancelFunc
	running   sync.WaitGroup
}

// Start makes a publisher and its producer, which settles what a crash left open.
func Start(config Config) *Publisher {
	ctx, stop := context.WithCancel(context.Background())
	p := &Publisher{Config: config, committer: commit.New(config.Cluster, config.TransactionalID, config.Meter, config.Log), stop: stop}
	p.queue.wake = p.committer.Wake
	p.running.Go(func() { p.committer.Run(ctx, &p.queue) })
	return p
}

// Close cuts short the commit under way, if there is one.
func (p *Publisher) Close(ctx context.Context) {
	p.stop()
	p.running.Wait()
	p.committer.Close(ctx)
}

// Ready is nil if the gateway can commit, and else says why not.
func (p *Publisher) Ready() error {
	if err := p.Cluster.Health(); err != nil {
		return err
	}
	return p.committer.Trouble()
}

// Commit checks records, which keep a body of bodyBytes alive, and commits all or none. Unless its
// error is OutcomeUnknown, nothing was written. It gives each record its partition and offset.
func (p *Publisher) Commit(ctx context.Context, records []record.Record, bodyBytes int) error {
	if err := p.Check(ctx, records); err != nil || len(records) == 0 {
		return err
	}
	if err := p.Cluster.Health(); err != nil {
		return err
	}
	for i := range records { // or it would hold up, and then fail, the callers who share its transaction
		if err := p.Cluster.Writable(topic.Partition{Topic: records[i].Topic, Index: records[i].Partition}); err != nil {
			return unavailable(err)
		}
	}
	waiting := &call{records: records, bytes: staging.Cost(records, bodyBytes), done: make(chan error, 1)}
	if !p.Budget.Take(waiting.bytes, false) {
		return problem.New(problem.Overloaded, "too much is waiting to commit, and nothing was written; try again shortly")
	}
	defer p.Budget.Release(waiting.bytes)
	p.queue.add(waiting)
	return p.await(ctx, waiting)
}

// await leaves early only with a call that is in no transaction, so that its answer is honest.
func (p *Publisher) await(ctx context.Context, waiting *call) error {
	deadline := time.Now().Add(p.Patience)
	look := time.NewTicker(time.Second)
	defer look.Stop()
	for {
		select {
		case err := <-waiting.done:
			return err
		case now := <-look.C:
			trouble := p.Ready()
			if (trouble != nil || ctx.Err() != nil || now.After(deadline)) && p.queue.withdraw(waiting) {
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
