package supervisor

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/oncehook/oncehook/internal/delivery"
	"github.com/oncehook/oncehook/internal/filter"
	"github.com/oncehook/oncehook/internal/staging"
	"github.com/oncehook/oncehook/internal/store"
	"github.com/oncehook/oncehook/internal/subscription"
	"github.com/oncehook/oncehook/internal/webhook"
)

// runner is one stamp of a subscription at work: its engine, and its redrive.
type runner struct {
	supervisor *Supervisor
	sub        subscription.Subscription
	webhook    *webhook.Webhook
	config     delivery.Config
	engine     *delivery.Engine
	revision   atomic.Int64
	halting    atomic.Bool // it is stopping, and a paused one follows

	mu      sync.Mutex
	redrive *redrive // or nil
	stopped bool
}

func (s *Supervisor) newRunner(stored store.Snapshot) (*runner, error) {
	sub := stored.Subscription
	options := s.Webhook
	options.Tables = s.Copies
	hook, err := webhook.New(sub.Spec, options)
	if err != nil {
		return nil, err
	}
	r := &runner{supervisor: s, sub: sub, webhook: hook, config: delivery.Config{
		Subscription: sub, Stamp: stored.Stamp, ClusterID: stored.ClusterID, Ledger: s.Store, Handler: hook,
		Budget: staging.NewBudget(s.Budget, staging.SubscriptionBytes, staging.AttemptBytes),
		Pace:   delivery.NewPace(sub.RateLimit), Journal: delivery.NewJournal(s.Metrics.Subscription(sub.Name)),
	}}
	if sub.Filter != "" {
		compiled, err := filter.Compile(sub.Filter)
		if err != nil {
			return nil, fmt.Errorf("the filter of subscription %q: %w", sub.Name, err)
		}
		r.config.Filter = hook.EncodingFirst(compiled)
	}
	return r, nil
}

func (r *runner) start(stored store.Snapshot) {
	config := r.config
	config.Origins = stored.Origins
	r.engine = delivery.Start(r.supervisor.Shared, config)
	r.update(stored)
}

// update takes in a later revision of the same stamp, with no pause in deliveries.
func (r *runner) update(stored store.Snapshot) {
	defer r.revision.Store(stored.Revision)
	r.engine.Learn(stored.Origins)
	current := r.currentRedrive()
	if current.covers(stored.Spans) {
		current.engine.Learn(floors(stored.Spans))
		return
	}
	current.stop()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.stopped {
		r.redrive = startRedrive(r, stored.Spans)
	}
}

func (r *runner) applied() int64 { return r.revision.Load() }

func (r *runner) stop() {
	r.mu.Lock()
	r.stopped = true
	r.mu.Unlock()
	var stopping sync.WaitGroup
	stopping.Go(r.currentRedrive().stop)
	r.engine.Stop()
	stopping.Wait()
	r.webhook.Close()
}

func (r *runner) currentRedrive() *redrive {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.redrive
}

func (r *runner) redriving() bool {
	d := r.currentRedrive()
	return d != nil && !d.over.Load()
}

func (r *runner) report() subscription.Report {
	report := r.engine.Report()
	report.Halts = r.halting.Load()
	if d := r.currentRedrive(); d != nil && !d.over.Load() {
		if theirs := d.engine.Report(); theirs.Reason != "" && theirs.State != subscription.Starting {
			report.Note(theirs.State, fmt.Errorf("redriving: %s", theirs.Reason))
		}
	}
	return report
}
