package delivery

import (
	"cmp"
	"fmt"

	"github.com/oncehook/oncehook/internal/subscription"
)

// Report is what the engine knows without asking Kafka.
func (e *Engine) Report() subscription.Report {
	e.mu.Lock()
	s, trouble := e.session, e.trouble
	e.mu.Unlock()
	r := subscription.Report{
		Node: e.shared.NodeID, Stamp: e.config.Stamp, Paused: e.sub.Paused, State: subscription.Running, StagedBytes: e.config.Budget.Used(),
		PublishedTo: e.config.Journal.publishedTo(),
	}
	if s == nil {
		r.State = subscription.Starting
	}
	r.Note(subscription.Retrying, cmp.Or(e.shared.Cluster.Health(), e.committer.Trouble(), trouble))
	if e.config.ClusterID == "" {
		r.Note(subscription.Starting, errNoClusterID)
	}
	r.Note(e.config.Handler.Waiting())
	if s != nil {
		s.describe(&r)
	}
	e.describeBarred(&r)
	return r
}

func (s *session) describe(r *subscription.Report) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r.Note(subscription.Blocked, s.group.Missing())
	if s.commitErr != nil {
		r.Note(subscription.Retrying, fmt.Errorf("commits to Kafka fail: %w", s.commitErr))
	}
	alike := s.config.Journal.alikeHint()
	for _, p := range s.partitions {
		if r.Note(subscription.Retrying, p.stall); p.window.Unfinished() > 0 {
			r.Note(subscription.BackingOff, s.gate.cause)
		}
		if at := p.window.Oldest(); !at.IsZero() && (r.Oldest.IsZero() || at.Before(r.Oldest)) {
			r.Oldest = at
		}
		id := p.committed.Partition
		held := subscription.Holding{Partition: id}
		if entry := p.window.Failing(); entry != nil {
			state := subscription.Retrying
			if entry.Held || (s.sub.DeadLetter == nil && entry.Spent-entry.Excused >= s.sub.Retry.MaxAttempts) {
				state = subscription.Blocked
			}
			cause := fmt.Errorf("topic %q, partition %d, offset %d: %w", id.Topic, id.Index, entry.Offset(), entry.Err)
			if alike != nil {
				cause = fmt.Errorf("%w; %w", cause, alike)
			}
			r.Note(state, cause)
			held.BlockedOn = &subscription.Obstacle{Offset: entry.Offset(), Attempts: entry.Spent, Error: entry.Err.Error()}
		} else if p.halt != nil {
			r.Note(subscription.Blocked, fmt.Errorf("topic %q, partition %d: %w", id.Topic, id.Index, p.halt))
			held.BlockedOn = &subscription.Obstacle{Offset: p.window.Reach(), Error: p.halt.Error()}
		}
		r.Partitions = append(r.Partitions, held)
	}
	r.Note(subscription.Running, alike) // no record is failing if each became a dead letter at once
}
