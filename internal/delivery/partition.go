package delivery

import (
	"errors"
	"fmt"
	"time"

	"github.com/oncehook/oncehook/internal/topic"
	"github.com/oncehook/oncehook/internal/window"
	"github.com/oncehook/oncehook/kafkatx"
)

const noOffset = -1

// partition is one window and its place in Kafka. It is the fetcher's kafkatx.Sink.
type partition struct {
	session   *session
	committed kafkatx.Offset // Next is noOffset until Kafka holds one with this topic's id
	stream    string
	window    *window.Window
	losses    []loss

	inLine   bool
	inFlight int
	alarm    alarm
	halt     error // a person must act
	stall    error // fetching fails for now
}

// loss is offsets that retention removed. It is counted with the commit that passes it, and so once.
type loss struct{ count, before int64 }

func (s *session) newPartition(id topic.Partition, stored kafkatx.Offset, found bool, rules window.Rules) *partition {
	topicID := s.group.TopicID(id.Topic)
	p := &partition{
		session:   s,
		committed: kafkatx.Offset{Partition: id, Next: noOffset, TopicID: topicID},
		stream:    fmt.Sprintf("%s/%s/%s/%d", s.sub.ID, id.Topic, topicID, id.Index),
	}
	origin := s.origins.of(id, topicID)
	start := origin.Offset
	switch {
	case found && stored.Of(topicID):
		if start = stored.Next; stored.TopicID == topicID {
			p.committed = stored
		}
		s.origins.markCommitted(id, topicID)
	case origin.Committed:
		start = noOffset
		p.halt = fmt.Errorf("group %q has lost its offset, which expired or was deleted, and any guess would repeat or skip records; "+
			"stop the gateway and set it with kafka-consumer-groups --reset-offsets, or delete the subscription and create it with the start you want", s.sub.Group)
		s.log.Error("a partition is blocked", "topic", id.Topic, "partition", id.Index, "error", p.halt)
	}
	p.window = window.New(rules, start)
	return p
}

func (p *partition) uncommitted() bool { return p.window.Reach() != p.committed.Next }

// offsetAt is what to commit when the window is dealt with up to next.
func (p *partition) offsetAt(next int64) kafkatx.Offset {
	offset := p.committed
	for _, loss := range p.losses {
		if p.committed.Next < loss.before && loss.before <= next {
			offset.Lost += loss.count
		}
	}
	offset.Next = next
	return offset
}

func (p *partition) HasRoom() bool {
	p.session.mu.Lock()
	defer p.session.mu.Unlock()
	return p.window.HasRoom()
}

func (p *partition) Add(fetched kafkatx.Fetched) {
	s := p.session
	s.mu.Lock()
	defer s.mu.Unlock()
	if p.stall = nil; fetched.Lost > 0 {
		p.losses = append(p.losses, loss{fetched.Lost, fetched.Next})
		s.log.Error("retention removed records before they were delivered", "topic", p.committed.Topic, "partition", p.committed.Index,
			"lost", fetched.Lost, "resuming_at", fetched.Next)
	}
	now := time.Now()
	p.window.Add(fetched.Records, fetched.Next, now)
	s.changed(p)
	s.dispatch(now)
}

func (p *partition) Stalled(err error) {
	s := p.session
	s.mu.Lock()
	defer s.mu.Unlock()
	if errors.Is(err, kafkatx.ErrOffsetBeyondLog) {
		p.halt = fmt.Errorf("%w; Kafka has lost records or the offset was set wrongly, so set the group's offset by hand", err)
		s.log.Error("a partition is blocked", "topic", p.committed.Topic, "partition", p.committed.Index, "error", p.halt)
		return
	}
	if p.stall == nil && s.shared.Cluster.Health() == nil {
		s.log.Warn("fetching fails", "error", err)
	}
	p.stall = err
}
