package supervisor

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/oncehook/oncehook/internal/delivery"
	"github.com/oncehook/oncehook/internal/problem"
	"github.com/oncehook/oncehook/internal/subscription"
	"github.com/oncehook/oncehook/internal/topic"
)

const redrivePoll = 200 * time.Millisecond

// redrive runs a second engine over the open spans of a subscription's dead-letter topics, and closes
// them when its group's offsets have reached their ends. Those are then the next redrive's floors, so
// the offsets may expire in between.
type redrive struct {
	runner  *runner
	group   string
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu     sync.Mutex
	spans  []subscription.Span
	engine *delivery.Engine
}

func newRedrive(r *runner, spans []subscription.Span) *redrive {
	return &redrive{runner: r, spans: spans, cancel: func() {}, group: subscription.DefaultGroup(r.supervisor.Prefix, r.sub.Name) + ".redrive"}
}

func isOpen(span subscription.Span) bool { return span.Floor < span.End }

func partitionOf(span subscription.Span) topic.Partition {
	return topic.Partition{Topic: span.Topic, Index: span.Partition}
}

func (d *redrive) start() {
	if !slices.ContainsFunc(d.spans, isOpen) {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	engine := delivery.Start(d.runner.supervisor.Shared, d.config())
	d.cancel, d.engine = cancel, engine
	d.running.Go(func() {
		if d.runner.sub.Paused { // it only keeps its group's offsets from expiring
			<-ctx.Done()
		}
		reached := ctx.Err() == nil && until(ctx, d.reachedEnds)
		if engine.Stop(); reached {
			until(ctx, d.closeSpans)
		}
	})
}

func (d *redrive) stop() {
	d.cancel()
	d.running.Wait()
}

// config is the subscription's own, turned to its dead letters.
func (d *redrive) config() delivery.Config {
	config := d.runner.config
	config.Ledger, config.Ends = d, map[topic.Partition]int64{}
	sub := &config.Subscription
	sub.Topics, sub.Group, sub.Isolation = nil, d.group, subscription.ReadCommitted
	sub.Ordering, sub.Batch.MaxRecords = subscription.ByPartition, 1 // letters of many partitions lie side by side
	if sub.DeadLetter == nil {
		sub.DeadLetter = &subscription.DeadLetter{Topic: sub.DeadLetterTopic(d.runner.supervisor.Prefix)}
	}
	for _, span := range d.spans {
		config.Origins = append(config.Origins, subscription.Origin{
			Topic: span.Topic, TopicID: span.TopicID, Partition: span.Partition, Offset: span.Floor, Committed: span.Started,
		})
		if isOpen(span) {
			config.Ends[partitionOf(span)] = span.End
			if !slices.Contains(sub.Topics, span.Topic) {
				sub.Topics = append(sub.Topics, span.Topic)
			}
		}
	}
	return config
}

// MarkCommitted makes a redrive its engine's delivery.Ledger.
func (d *redrive) MarkCommitted(ctx context.Context, _ string, origins []subscription.Origin) error {
	return d.update(ctx, func(span *subscription.Span) {
		span.Started = span.Started || isOpen(*span) && slices.ContainsFunc(origins, func(o subscription.Origin) bool {
			return o.Topic == span.Topic && o.TopicID == span.TopicID && o.Partition == span.Partition
		})
	})
}

func (d *redrive) closeSpans(ctx context.Context) bool {
	return d.update(ctx, func(span *subscription.Span) { span.Floor, span.Started = span.End, false }) == nil
}

func (d *redrive) update(ctx context.Context, change func(*subscription.Span)) error {
	spans := d.snapshot()
	for i := range spans {
		change(&spans[i])
	}
	if err := d.runner.supervisor.Store.SaveSpans(context.WithoutCancel(ctx), d.runner.sub.Name, spans); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.spans = spans
	return nil
}

// reachedEnds counts a span whose topic is gone as reached: its letters are gone too.
func (d *redrive) reachedEnds(ctx context.Context) bool {
	cluster := d.runner.supervisor.Cluster
	for _, span := range d.snapshot() {
		if !isOpen(span) {
			continue
		}
		info, err := cluster.Topic(ctx, span.Topic)
		if problem.Is(err, problem.TopicNotFound) || (err == nil && info.ID != span.TopicID) {
			continue
		}
		offsets, err := cluster.GroupOffsets(ctx, d.group, []topic.Partition{partitionOf(span)})
		if offset := offsets[partitionOf(span)]; err != nil || !offset.Of(span.TopicID) || offset.Next < span.End {
			return false
		}
	}
	return true
}

func (d *redrive) snapshot() []subscription.Span {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.spans)
}

// underWay also gives the engine.
func (d *redrive) underWay() (bool, *delivery.Engine) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !slices.ContainsFunc(d.spans, isOpen) {
		return false, nil
	}
	return true, d.engine
}

// until reports whether holds came true before ctx ended.
func until(ctx context.Context, holds func(context.Context) bool) bool {
	for !holds(ctx) {
		select {
		case <-time.After(redrivePoll):
		case <-ctx.Done():
			return false
		}
	}
	return true
}
