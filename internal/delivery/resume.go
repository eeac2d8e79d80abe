package delivery

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/oncehook/oncehook/internal/problem"
	"github.com/oncehook/oncehook/internal/subscription"
	"github.com/oncehook/oncehook/internal/topic"
	"github.com/oncehook/oncehook/internal/window"
	"github.com/oncehook/oncehook/kafkatx"
)

// resumption is where a partition goes on, given its origin and what Kafka holds.
type resumption struct {
	next      int64 // noOffset if nobody can know
	fromKafka bool
	unknown   error // why next is noOffset
}

func (e *Engine) resumption(origin subscription.Origin, stored kafkatx.Offset, found bool) resumption {
	unknown := func(format string) resumption {
		return resumption{next: noOffset, unknown: fmt.Errorf(format+", and any guess would repeat or skip records", e.sub.Group)}
	}
	overtaken := !origin.Committed && stored.Epoch < origin.Epoch // by a seek
	mirrored := !origin.Committed && stored.Cluster != "" && stored.Cluster != e.config.ClusterID
	switch {
	case awaitsAdoption(origin) && !found:
		return unknown("group %q has no offset in the cluster that was adopted")
	case origin.Committed && e.committedByAnother(stored):
		return unknown("another deployment, which needs a --prefix of its own, has moved the offset of group %q")
	case awaitsAdoption(origin), found && !overtaken && (stored.Of(origin.TopicID) || mirrored):
		return resumption{next: stored.Next, fromKafka: true}
	case origin.Committed:
		return unknown("group %q has lost its offset, which expired or was deleted")
	default:
		return resumption{next: origin.Offset}
	}
}

// committedByAnother is false for a redrive, which a subscription takes over from a deleted one of the same name.
func (e *Engine) committedByAnother(stored kafkatx.Offset) bool {
	return stored.Owner != "" && stored.Owner != e.sub.ID && !e.redriving()
}

// startEmptyAdopted gives offset 0 to the adopted partitions that have never held a record. A mirror copies no offset for those.
// A topic in which the group has no offset at all may be empty only because the mirror has yet to fill it.
func (e *Engine) startEmptyAdopted(ctx context.Context, group *kafkatx.Session, offsets map[topic.Partition]kafkatx.Offset) error {
	unplaced := slices.DeleteFunc(slices.Clone(group.Partitions), func(p topic.Partition) bool {
		_, found := offsets[p]
		return found || !awaitsAdoption(e.origins.of(p, group.TopicID(p.Topic)))
	})
	if len(unplaced) == 0 {
		return nil
	}
	mirrored, err := e.topicsWithOffsets(ctx)
	if err != nil {
		return err
	}
	ends, err := e.shared.Cluster.Locate(ctx, unplaced, kafkatx.Latest, false)
	for p, end := range ends {
		if end == 0 && mirrored[p.Topic] {
			offsets[p] = kafkatx.Offset{Partition: p}
		}
	}
	return err
}

func (e *Engine) topicsWithOffsets(ctx context.Context) (map[string]bool, error) {
	var partitions []topic.Partition
	for _, name := range e.sub.Topics {
		info, err := e.shared.Cluster.Topic(ctx, name)
		if err != nil && !problem.Is(err, problem.TopicNotFound) {
			return nil, err
		}
		partitions = append(partitions, topic.Partitions(name, info.Partitions)...)
	}
	offsets, err := e.shared.Cluster.GroupOffsets(ctx, e.sub.Group, partitions)
	topics := map[string]bool{}
	for p := range offsets {
		topics[p.Topic] = true
	}
	return topics, err
}

func (s *session) newPartition(id topic.Partition, stored kafkatx.Offset, found bool, rules window.Rules) *partition {
	origin := s.origins.of(id, s.group.TopicID(id.Topic))
	from := s.resumption(origin, stored, found)
	p := &partition{
		session: s,
		committed: kafkatx.Offset{
			Partition: id, Next: noOffset, TopicID: origin.TopicID, Epoch: origin.Epoch, Cluster: s.config.ClusterID, Owner: s.sub.ID,
		},
		window: window.New(rules, from.next), fetched: from.next, end: math.MaxInt64,
	}
	if from.fromKafka || (found && stored.Of(origin.TopicID) && !s.committedByAnother(stored)) {
		p.committed.Lost, p.committed.Epoch = stored.Lost, max(stored.Epoch, origin.Epoch)
	}
	// An offset with any other metadata is committed again at once, and the origin counts as committed only then.
	if from.fromKafka && stored.TopicID == origin.TopicID && stored.Epoch == p.committed.Epoch &&
		stored.Cluster == s.config.ClusterID && stored.Owner == s.sub.ID {
		s.origins.markCommitted(id, origin.TopicID)
		p.committed.Next = stored.Next
	}
	if s.redriving() {
		p.end = s.config.Ends[id]
	}
	p.stream = fmt.Sprintf("%s/%s/%s/%d/%d", s.sub.ID, id.Topic, origin.TopicID, id.Index, p.committed.Epoch)
	if from.fromKafka {
		p.keepLeaderEpoch(stored)
	}
	switch {
	case from.unknown != nil:
		p.block(from.unknown)
	case s.config.OfTable && p.committed.Epoch > origin.Epoch: // or it would pass rows that the new check refuses
		p.halt = errors.New("another replica runs a newer check, which this one has yet to find in the store")
	case !from.fromKafka && !s.origins.has(id, origin.TopicID):
		s.log.Warn("reading a partition from offset 0: it was added, or its topic was deleted and made again", "topic", id.Topic, "partition", id.Index)
	}
	return p
}

// block stops the partition until a person says where it should go on.
func (p *partition) block(cause error) {
	cure := "pause the subscription, seek to where it should go on, and resume"
	if p.session.redriving() {
		cure = "stop the gateway, and set the offset with kafka-consumer-groups --reset-offsets"
	} else if p.session.config.OfTable {
		cure = "PUT the table with any other check, and all its bad rows are dead-lettered afresh"
	}
	p.halt = fmt.Errorf("%w; %s", cause, cure)
	p.session.log.Error("a partition is blocked", "topic", p.committed.Topic, "partition", p.committed.Index, "error", p.halt)
}
