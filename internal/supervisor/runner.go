package supervisor

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/oncehook/oncehook/internal/delivery"
	"github.com/oncehook/oncehook/internal/filter"
	"github.com/oncehook/oncehook/internal/staging"
	"github.com/oncehook/oncehook/internal/subscription"
	"github.com/oncehook/oncehook/internal/webhook"
)

// runner is one version of a subscription at work: its engine, and its redrive.
type runner struct {
	supervisor *Supervisor
	sub        subscription.Subscription
	webhook    *webhook.Webhook
	config     delivery.Config
	engine     *delivery.Engine
	pausing    atomic.Bool

	mu      sync.Mutex
	redrive *redrive
	stopped bool
}

func (s *Supervisor) newRunner(sub subscription.Subscription) (*runner, error) {
	hook, err := webhook.New(sub.Spec, s.Webhook)
	if err != nil {
		return nil, err
	}
	r := &runner{supervisor: s, sub: sub, webhook: hook, config: delivery.Config{
		Subscription: sub, Ledger: s.Store, Handler: hook,
		Budget: staging.NewBudget(s.Budget, staging.SubscriptionBytes, staging.AttemptBytes),
		Pace:   delivery.NewPace(sub.RateLimit), Journal: delivery.NewJournal(s.Metrics.Subscription(sub.Name)),
	}}
	if sub.Filter != "" {
		if r.config.Filter, err = filter.Compile(sub.Filter); err != nil {
			return nil, fmt.Errorf("the filter of subscription %q: %w", sub.Name, err)
		}
	}
	return r, nil
}

func (r *runner) start(origins []subscription.Origin, spans []subscription.Span) {
	config := r.config
	config.Origins = origins
	r.engine = delivery.Start(r.supervisor.Shared, config)
	r.startRedrive(spans)
}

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

func (r *runner) startRedrive(spans []subscription.Span) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.redrive = newRedrive(r, spans)
	if !r.stopped {
		r.redrive.start()
	}
}

func (r *runner) currentRedrive() *redrive {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.redrive
}

func (r *runner) status(ctx context.Context) subscription.Status {
	// Asked first, so that offsets read afterwards show all that a finished redrive did.
	redriving, engine := r.currentRedrive().underWay()
	status := r.engine.Status(ctx, engine)
	if status.Redriving = redriving; r.pausing.Load() {
		status.State = subscription.Pausing
	}
	return status
}
