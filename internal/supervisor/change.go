package supervisor

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/oncehook/oncehook/internal/problem"
	"github.com/oncehook/oncehook/internal/subscription"
)

// Change lets decide see the subscription under a name, or nil, and then stores and runs what it returns.
func (s *Supervisor) Change(ctx context.Context, name string, decide func(*subscription.Subscription) (subscription.Spec, error)) (subscription.Subscription, error) {
	defer s.changes.lock(name)()
	var current *subscription.Subscription
	if stored, err := s.Store.Get(ctx, name); err == nil {
		current = &stored
	} else if !problem.Is(err, problem.SubscriptionNotFound) {
		return subscription.Subscription{}, err
	}
	spec, err := decide(current)
	if err != nil {
		return subscription.Subscription{}, err
	}
	if current != nil && current.Equal(spec) {
		return *current, nil
	}
	next, err := s.apply(ctx, current, spec)
	if err == nil {
		s.Log.Info("subscription saved", "subscription", name, "version", next.Version)
	}
	return next, err
}

func (s *Supervisor) apply(ctx context.Context, current *subscription.Subscription, spec subscription.Spec) (subscription.Subscription, error) {
	now := time.Now().UTC().Truncate(time.Millisecond)
	next := subscription.Subscription{ID: rand.Text(), CreatedAt: now, OwnsGroup: spec.Group == subscription.DefaultGroup(s.Prefix, spec.Name)}
	if current != nil {
		next = *current
	}
	added := slices.DeleteFunc(slices.Clone(spec.Topics), func(name string) bool { return slices.Contains(next.Topics, name) })
	next.Spec, next.UpdatedAt = spec, now
	next.Version++

	origins, err := s.resolve(ctx, spec, spec.Start, added)
	if err == nil && current == nil {
		err = s.Cluster.CheckGroupFree(ctx, spec.Group, s.NodeID)
	}
	var spans []subscription.Span
	if err == nil && current == nil { // an earlier subscription by this name may have redriven letters
		spans, err = s.Store.Spans(ctx, spec.Name)
	}
	if err == nil {
		err = s.save(ctx, next, origins, reroutes(current, spec))
	}
	if err != nil {
		return subscription.Subscription{}, err
	}
	return next, s.run(next, origins, spans)
}

// reroutes reports whether dead letters will take a new way. Any other change, a pause above all, needs no Kafka.
func reroutes(current *subscription.Subscription, next subscription.Spec) bool {
	return next.DeadLetter != nil && (current == nil || current.DeadLetter == nil ||
		current.DeadLetter.Topic != next.DeadLetter.Topic || !slices.Equal(current.Topics, next.Topics))
}

func (s *Supervisor) save(ctx context.Context, sub subscription.Subscription, origins []subscription.Origin, rerouted bool) error {
	if rerouted {
		s.routing.Lock()
		defer s.routing.Unlock()
		if err := s.checkNoCycle(ctx, sub.Spec); err != nil {
			return err
		}
		if err := s.makeDeadLetterTopic(ctx, sub.Spec); err != nil {
			return err
		}
	}
	// A caller that hangs up must not leave it in doubt whether the store has what runs.
	return s.Store.Save(context.WithoutCancel(ctx), sub, origins)
}

// Delete stops and forgets a subscription, if allow does. A group with the default name goes with it,
// or the next subscription by this name would inherit its offsets.
func (s *Supervisor) Delete(ctx context.Context, name string, allow func(subscription.Subscription) error) error {
	defer s.changes.lock(name)()
	ctx = context.WithoutCancel(ctx)
	sub, err := s.Store.Get(ctx, name)
	if err == nil {
		err = allow(sub)
	}
	if err == nil && sub.OwnsGroup {
		err = s.Cluster.Health()
	}
	if err == nil {
		err = s.Store.Delete(ctx, name)
	}
	if err != nil {
		return err
	}
	if r := s.runner(name); r != nil {
		r.stop()
	}
	s.mu.Lock()
	delete(s.runners, name)
	s.mu.Unlock()
	s.Metrics.Forget(name)
	s.Log.Info("subscription deleted", "subscription", name)
	if sub.OwnsGroup {
		if err := s.Cluster.DeleteGroup(ctx, sub.Group); err != nil {
			s.Log.Warn("the group remains, and a new subscription by this name would resume from its offsets", "subscription", name, "group", sub.Group, "error", err)
		}
	}
	return nil
}
