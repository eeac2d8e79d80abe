package delivery

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/oncehook/oncehook/internal/problem"
	"github.com/oncehook/oncehook/internal/subscription"
	"github.com/oncehook/oncehook/internal/topic"
	"github.com/oncehook/oncehook/kafkatx"
)

const statusTimeout = 3 * time.Second

// severity ranks the states; a status shows the worst that applies.
var severity = map[subscription.State]int{
	subscription.Running: 0, subscription.Retrying: 1, subscription.Starting: 2, subscription.BackingOff: 3, subscription.Blocked: 4,
}

// report is what an engine knows without asking Kafka.
type report struct {
	state      subscription.State
	reason     string
	partitions []topic.Partition
	obstacles  map[topic.Partition]*subscription.Obstacle
	oldest     time.Time
}

func (r *report) note(state subscription.State, cause error) {
	if cause != nil && (severity[state] > severity[r.state] || r.reason == "") {
		if r.reason = cause.Error(); severity[state] > severity[r.state] {
			r.state = state
		}
	}
}

// Status says how the subscription is getting on, with its offsets as Kafka has them. redrive may be nil.
func (e *Engine) Status(ctx context.Context, redrive *Engine) subscription.Status {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	partitions, err := e.progress(ctx)
	r := e.report()
	r.note(subscription.Retrying, err)
	if redrive != nil {
		if theirs := redrive.report(); theirs.reason != "" && theirs.state != subscription.Starting {
			r.note(theirs.state, fmt.Errorf("redriving: %s", theirs.reason))
		}
	}
	if e.sub.Paused {
		r.state = subscription.Paused
	}
	status := subscription.Status{State: r.state, Reason: r.reason, Partitions: partitions, OldestUnfinished: r.oldest, StagedBytes: e.config.Budget.Used()}
	if err == nil {
		status.Lag = new(int64)
	} else {
		for _, p := range r.partitions {
			status.Partitions = append(status.Partitions, subscription.PartitionStatus{Topic: p.Topic, Partition: p.Index})
		}
	}
	for i := range status.Partitions {
		p := &status.Partitions[i]
		p.BlockedOn = r.obstacles[topic.Partition{Topic: p.Topic, Index: p.Partition}]
		if status.Lost += p.Lost; p.Lag != nil {
			*status.Lag += *p.Lag
		}
	}
	return status
}

func (e *Engine) report() report {
	e.mu.Lock()
	s, trouble := e.session, e.trouble
	e.mu.Unlock()
	r := report{state: subscription.Running, obstacles: map[topic.Partition]*subscription.Obstacle{}}
	if s == nil {
		r.state = subscription.Starting
	}
	r.note(subscription.Retrying, cmp.Or(e.shared.Cluster.Health(), e.committer.Trouble(), trouble))
	if s != nil {
		s.describe(&r)
	}
	return r
}

func (s *session) describe(r *report) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r.partitions = s.group.Partitions
	r.note(subscription.Blocked, s.group.Missing())
	if s.commitErr != nil {
		r.note(subscription.Retrying, fmt.Errorf("commits to Kafka fail: %w", s.commitErr))
	}
	for _, p := range s.partitions {
		if r.note(subscription.Retrying, p.stall); p.window.Unfinished() > 0 {
			r.note(subscription.BackingOff, s.gate.cause)
		}
		if at := p.window.Oldest(); !at.IsZero() && (r.oldest.IsZero() || at.Before(r.oldest)) {
			r.oldest = at
		}
		id := p.committed.Partition
		if entry := p.window.Failing(); entry != nil {
			state := subscription.Retrying
			if entry.Held || (s.sub.DeadLetter == nil && entry.Spent >= s.sub.Retry.MaxAttempts) {
				state = subscription.Blocked
			}
			r.note(state, fmt.Errorf("topic %q, partition %d, offset %d: %w", id.Topic, id.Index, entry.Offset(), entry.Err))
			r.obstacles[id] = &subscription.Obstacle{Offset: entry.Offset(), Attempts: entry.Spent, Error: entry.Err.Error()}
		} else if p.halt != nil {
			r.note(subscription.Blocked, fmt.Errorf("topic %q, partition %d: %w", id.Topic, id.Index, p.halt))
			r.obstacles[id] = &subscription.Obstacle{Offset: p.window.Reach(), Error: p.halt.Error()}
		}
	}
}

// progress is every partition's, whoever reads it.
func (e *Engine) progress(ctx context.Context) ([]subscription.PartitionStatus, error) {
	cluster := e.shared.Cluster
	var partitions []topic.Partition
	topicIDs := map[string]string{}
	for _, name := range e.sub.Topics {
		info, err := cluster.Topic(ctx, name)
		if err != nil && !problem.Is(err, problem.TopicNotFound) {
			return nil, err
		}
		topicIDs[name] = info.ID
		partitions = append(partitions, topic.Partitions(name, info.Partitions)...)
	}
	origins := make([]subscription.Origin, len(partitions))
	for i, p := range partitions { // first, or a commit in between would make an offset look lost
		origins[i] = e.origins.of(p, topicIDs[p.Topic])
	}
	offsets, err := cluster.GroupOffsets(ctx, e.sub.Group, partitions)
	if err != nil {
		return nil, err
	}
	ends, err := cluster.Locate(ctx, partitions, kafkatx.Latest, e.committedOnly())
	if err != nil {
		return nil, err
	}
	statuses := make([]subscription.PartitionStatus, len(partitions))
	for i, p := range partitions {
		status := subscription.PartitionStatus{Topic: p.Topic, Partition: p.Index, End: new(ends[p])}
		offset, found := offsets[p]
		if next, _ := resumption(origins[i], offset, found); next != noOffset {
			status.Committed, status.Lag = &next, new(max(ends[p]-next, 0))
		}
		if offset.Of(topicIDs[p.Topic]) {
			status.Lost = offset.Lost
		}
		statuses[i] = status
	}
	return statuses, nil
}

func (e *Engine) committedOnly() bool { return e.sub.Isolation != subscription.ReadUncommitted }
