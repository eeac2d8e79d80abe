// Package supervisor keeps the running engines equal to the store.
package supervisor

import (
	"context"
	"fmt"
	"maps"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/oncehook/oncehook/internal/delivery"
	"github.com/oncehook/oncehook/internal/metrics"
	"github.com/oncehook/oncehook/internal/problem"
	"github.com/oncehook/oncehook/internal/staging"
	"github.com/oncehook/oncehook/internal/store"
	"github.com/oncehook/oncehook/internal/subscription"
	"github.com/oncehook/oncehook/internal/webhook"
)

const (
	pageSize         = 500
	statusesInFlight = 8
)

// Config is what subscriptions run on.
type Config struct {
	delivery.Shared
	Budget  *staging.Budget // of all the subscriptions
	Store   *store.Store
	Metrics *metrics.Registry
	Webhook webhook.Options
}

// Supervisor makes, changes and deletes subscriptions, and runs them.
type Supervisor struct {
	Config
	changes nameLocks
	routing sync.Mutex // over the look for a cycle of dead letters, and the change that it allows

	mu      sync.Mutex
	runners map[string]*runner
	closed  bool
}

// Start resumes every stored subscription.
func Start(ctx context.Context, config Config) (*Supervisor, error) {
	s := &Supervisor{Config: config, runners: map[string]*runner{}}
	if err := s.each(ctx, func(sub subscription.Subscription) error { return s.resume(ctx, sub) }); err != nil {
		s.Close()
		return nil, fmt.Errorf("resuming the subscriptions: %w", err)
	}
	return s, nil
}

func (s *Supervisor) each(ctx context.Context, visit func(subscription.Subscription) error) error {
	for after := ""; ; {
		page, err := s.Store.List(ctx, after, pageSize)
		if err != nil || len(page) == 0 {
			return err
		}
		for _, sub := range page {
			if err := visit(sub); err != nil {
				return err
			}
			after = sub.Name
		}
	}
}

func (s *Supervisor) resume(ctx context.Context, sub subscription.Subscription) error {
	origins, err := s.Store.Origins(ctx, sub.ID)
	if err != nil {
		return err
	}
	spans, err := s.Store.Spans(ctx, sub.Name)
	if err != nil {
		return err
	}
	return s.run(sub, origins, spans)
}

// run replaces what runs under this name, whose lock the caller holds. The origins and spans of
// what it replaces carry over. The old engines stop first: they share producers and members with the new.
func (s *Supervisor) run(sub subscription.Subscription, origins []subscription.Origin, spans []subscription.Span) error {
	next, err := s.newRunner(sub)
	if err != nil {
		return err
	}
	if old := s.runner(sub.Name); old != nil {
		old.pausing.Store(sub.Paused && !old.sub.Paused)
		old.stop()
		origins, spans = append(old.engine.Origins(sub.Topics), origins...), old.currentRedrive().snapshot()
		next.config.Journal = old.config.Journal
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		next.start(origins, spans)
		s.runners[sub.Name] = next
	}
	return nil
}

// Close drains and stops every subscription, side by side.
func (s *Supervisor) Close() {
	s.mu.Lock()
	s.closed = true
	runners := maps.Clone(s.runners)
	s.mu.Unlock()
	var stopping sync.WaitGroup
	for _, r := range runners {
		stopping.Go(r.stop)
	}
	stopping.Wait()
}

func (s *Supervisor) runner(name string) *runner {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.runners[name]
}

// find needs no store.
func (s *Supervisor) find(name string) (*runner, error) {
	if r := s.runner(name); r != nil {
		return r, nil
	}
	return nil, problem.New(problem.SubscriptionNotFound, "there is no subscription named %q", name)
}

// Get returns a stored subscription.
func (s *Supervisor) Get(ctx context.Context, name string) (subscription.Subscription, error) {
	return s.Store.Get(ctx, name)
}

// List returns up to limit subscriptions whose names follow after.
func (s *Supervisor) List(ctx context.Context, after string, limit int) ([]subscription.Subscription, error) {
	return s.Store.List(ctx, after, limit)
}

// Status says how a subscription is getting on.
func (s *Supervisor) Status(ctx context.Context, name string) (subscription.Status, error) {
	r, err := s.find(name)
	if err != nil {
		return subscription.Status{}, err
	}
	return r.status(ctx), nil
}

// Statuses is every subscription's, by name.
func (s *Supervisor) Statuses(ctx context.Context) map[string]subscription.Status {
	s.mu.Lock()
	runners := maps.Clone(s.runners)
	s.mu.Unlock()
	statuses := make(map[string]subscription.Status, len(runners))
	var mu sync.Mutex
	var asking errgroup.Group
	asking.SetLimit(statusesInFlight)
	for name, r := range runners {
		asking.Go(func() error {
			status := r.status(ctx)
			mu.Lock()
			defer mu.Unlock()
			statuses[name] = status
			return nil
		})
	}
	_ = asking.Wait()
	return statuses
}

// Attempts is a subscription's recent attempts, newest first.
func (s *Supervisor) Attempts(_ context.Context, name string) ([]subscription.Attempt, error) {
	r, err := s.find(name)
	if err != nil {
		return nil, err
	}
	return r.config.Journal.Attempts(), nil
}
