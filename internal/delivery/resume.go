package delivery

import (
	"errors"
	"fmt"
	"math"

	"github.com/oncehook/oncehook/internal/subscription"
	"github.com/oncehook/oncehook/internal/topic"
	"github.com/oncehook/oncehook/internal/window"
	"github.com/oncehook/oncehook/kafkatx"
)

// resumption is where a partition goes on, given its origin and what Kafka holds. It is noOffset if nobody can know.
func resumption(origin subscription.Origin, stored kafkatx.Offset, found bool) (next int64, fromKafka bool) {
	overtaken := !origin.Committed && stored.Epoch < origin.Epoch // by a seek
	switch {
	case found && stored.Of(origin.TopicID) && !overtaken:
		return stored.Next, true
	case origin.Committed:
		return noOffset, false
	default:
		return origin.Offset, false
	}
}

func (s *session) newPartition(id topic.Partition, stored kafkatx.Offset, found bool, rules window.Rules) *partition {
	origin := s.origins.of(id, s.group.TopicID(id.Topic))
	start, fromKafka := resumption(origin, stored, found)
	p := &partition{
		session:   s,
		committed: kafkatx.Offset{Partition: id, Next: noOffset, TopicID: origin.TopicID, Epoch: origin.Epoch},
		window:    window.New(rules, start), fetched: start, end: math.MaxInt64,
	}
	if found && stored.Of(origin.TopicID) {
		p.committed.Lost, p.committed.Epoch = stored.Lost, max(stored.Epoch, origin.Epoch)
	}
	if fromKafka {
		s.origins.markCommitted(id, origin.TopicID)
		if stored.TopicID == origin.TopicID && stored.Epoch == p.committed.Epoch {
			p.committed.Next = stored.Next
		}
	}
	if s.redriving() {
		p.end = s.config.Ends[id]
	}
	p.stream = fmt.Sprintf("%s/%s/%s/%d/%d", s.sub.ID, id.Topic, origin.TopicID, id.Index, p.committed.Epoch)
	if start == noOffset {
		p.block(fmt.Errorf("group %q has lost its offset, which expired or was deleted, and any guess would repeat or skip records", s.sub.Group))
	} else if s.config.OfTable && p.committed.Epoch > origin.Epoch { // or it would pass rows that the new check refuses
		p.halt = errors.New("another replica runs a newer check, which this one has yet to find in the store")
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
