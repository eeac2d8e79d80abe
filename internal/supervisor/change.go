package supervisor

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/oncehook/oncehook/internal/problem"
	"github.com/oncehook/oncehook/internal/subscription"
	"github.com/oncehook/oncehook/internal/topic"
	"github.com/oncehook/oncehook/kafkatx"
)

// Change lets decide see the subscription under a name, or nil, and then stores and runs what it returns.
func (s *Supervisor) Change(ctx context.Context, name string, decide func(*subscription.Subscription) (subscription.Spec, error)) (subscription.Subscription, error) {
	defer s.changes.lock(name)()
	var current *subscription.Subscription
	if stored, err := s.store.Get(ctx, name); err == nil {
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
		s.shared.Log.Info("subscription saved", "subscription", name, "version", next.Version)
	}
	return next, err
}

func (s *Supervisor) apply(ctx context.Context, current *subscription.Subscription, spec subscription.Spec) (subscription.Subscription, error) {
	now := time.Now().UTC().Truncate(time.Millisecond)
	next := subscription.Subscription{ID: rand.Text(), CreatedAt: now, OwnsGroup: spec.Group == subscription.DefaultGroup(s.shared.Prefix, spec.Name)}
	if current != nil {
		next = *current
	}
	added := slices.DeleteFunc(slices.Clone(spec.Topics), func(name string) bool { return slices.Contains(next.Topics, name) })
	next.Spec, next.UpdatedAt = spec, now
	next.Version++

	origins, err := s.resolveStart(ctx, spec, added)
	if err == nil && current == nil {
		err = s.shared.Cluster.CheckGroupFree(ctx, spec.Group, s.shared.NodeID)
	}
	if err == nil {
		// A caller that hangs up must not leave it in doubt whether the store has what runs.
		err = s.store.Save(context.WithoutCancel(ctx), next, origins)
	}
	if err != nil {
		return subscription.Subscription{}, err
	}
	return next, s.run(next, origins)
}

// resolveStart turns start into offsets now, so that "latest" means the same after any restart.
func (s *Supervisor) resolveStart(ctx context.Context, spec subscription.Spec, topics []string) ([]subscription.Origin, error) {
	position := kafkatx.Latest
	if spec.Start.Earliest {
		position = kafkatx.Earliest
	} else if !spec.Start.Time.IsZero() {
		position = kafkatx.At(spec.Start.Time)
	}
	var origins []subscription.Origin
	for _, name := range topics {
		info, err := s.shared.Cluster.ReloadTopic(ctx, name)
		if problem.Is(err, problem.TopicNotFound) {
			return nil, problem.From(err, problem.TopicNotFound).At("topics")
		} else if err != nil {
			return nil, err
		}
		partitions := topic.Partitions(name, info.Partitions)
		offsets, err := s.shared.Cluster.Locate(ctx, partitions, position, spec.Isolation != subscription.ReadUncommitted)
		if err != nil {
			return nil, err
		}
		for _, p := range partitions {
			origins = append(origins, subscription.Origin{Topic: name, TopicID: info.ID, Partition: p.Index, Offset: offsets[p]})
		}
	}
	return origins, nil
}

// Delete stops and forgets a subscription, if allow does. A group with the default name goes with it,
// or the next subscription by this name would inherit its offsets.
func (s *Supervisor) Delete(ctx context.Context, name string, allow func(subscription.Subscription) error) error {
	defer s.changes.lock(name)()
	ctx = context.WithoutCancel(ctx)
	sub, err := s.store.Get(ctx, name)
	if err == nil {
		err = allow(sub)
	}
	if err == nil && sub.OwnsGroup {
		err = s.shared.Cluster.Health()
	}
	if err == nil {
		err = s.store.Delete(ctx, name)
	}
	if err != nil {
		return err
	}
	if r := s.runner(name); r != nil {
		r.stop()
	}
	s.mu.Lock()
	delete(s.running, name)
	s.mu.Unlock()
	s.shared.Log.Info("subscription deleted", "subscription", name)
	if sub.OwnsGroup {
		if err := s.shared.Cluster.DeleteGroup(ctx, sub.Group); err != nil {
			s.shared.Log.Warn("the group remains, and a new subscription by this name would resume from its offsets", "subscription", name, "group", sub.Group, "error", err)
		}
	}
	return nil
}
