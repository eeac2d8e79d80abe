// Package supervisor keeps the running engines equal to the store.
package supervisor

import (
	"context"
	"fmt"
	"maps"
	"sync"

	"github.com/oncehook/oncehook/internal/delivery"
	"github.com/oncehook/oncehook/internal/problem"
	"github.com/oncehook/oncehook/internal/store"
	"github.com/oncehook/oncehook/internal/subscription"
	"github.com/oncehook/oncehook/internal/webhook"
)

const pageSize = 500

// Supervisor makes, changes and deletes subscriptions, and runs them.
type Supervisor struct {
	store   *store.Store
	shared  delivery.Shared
	options webhook.Options
	changes nameLocks

	mu      sync.Mutex
	running map[string]*runner
	closed  bool
}

type runner struct {
	*delivery.Engine
	webhook *webhook.Webhook
}

func (r *runner) stop() {
	r.Stop()
	r.webhook.Close()
}

// Start resumes every stored subscription.
func Start(ctx context.Context, db *store.Store, shared delivery.Shared, options webhook.Options) (*Supervisor, error) {
	s := &Supervisor{store: db, shared: shared, options: options, running: map[string]*runner{}}
	if err := s.resume(ctx); err != nil {
		s.Close()
		return nil, fmt.Errorf("resuming the subscriptions: %w", err)
	}
	return s, nil
}

func (s *Supervisor) resume(ctx context.Context) error {
	for after := ""; ; {
		page, err := s.store.List(ctx, after, pageSize)
		if err != nil || len(page) == 0 {
			return err
		}
		for _, sub := range page {
			origins, err := s.store.Origins(ctx, sub.ID)
			if err != nil {
				return err
			}
			if err := s.run(sub, origins); err != nil {
				return err
			}
			after = sub.Name
		}
	}
}

// Close drains and stops every subscription, side by side.
func (s *Supervisor) Close() {
	s.mu.Lock()
	s.closed = true
	running := maps.Clone(s.running)
	s.mu.Unlock()
	var stopping sync.WaitGroup
	for _, r := range running {
		stopping.Go(r.stop)
	}
	stopping.Wait()
}

// run replaces the engine under this name. The old one stops first: they share a producer and a member.
func (s *Supervisor) run(sub subscription.Subscription, origins []subscription.Origin) error {
	hook, err := webhook.New(sub.Spec, s.options)
	if err != nil {
		return err
	}
	if old := s.runner(sub.Name); old != nil {
		old.stop()
		origins = append(origins, old.Origins(sub.Topics)...)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.running[sub.Name] = &runner{delivery.Start(s.shared, sub, origins, hook), hook}
	}
	return nil
}

func (s *Supervisor) runner(name string) *runner {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.running[name]
}

// Get returns a stored subscription.
func (s *Supervisor) Get(ctx context.Context, name string) (subscription.Subscription, error) {
	return s.store.Get(ctx, name)
}

// List returns up to limit subscriptions whose names follow after.
func (s *Supervisor) List(ctx context.Context, after string, limit int) ([]subscription.Subscription, error) {
	return s.store.List(ctx, after, limit)
}

// Status needs no store for a subscription that runs.
func (s *Supervisor) Status(ctx context.Context, name string) (subscription.Status, error) {
	if r := s.runner(name); r != nil {
		return r.Status(ctx), nil
	}
	if _, err := s.store.Get(ctx, name); err != nil {
		return subscription.Status{}, problem.From(err, problem.StoreUnavailable)
	}
	return subscription.Status{State: subscription.Starting}, nil
}
