package kafkatx

import (
	"context"
	"errors"
	"fmt"

	"github.com/IBM/sarama"

	"github.com/oncehook/oncehook/internal/sleep"
	"github.com/oncehook/oncehook/internal/topic"
)

var (
	// ErrSessionOver means that a session can commit no more: its partitions have moved, or a topic is another now.
	ErrSessionOver = errors.New("the group session is over")
	// ErrRebalancing means that a session should commit what it has and join again.
	ErrRebalancing = errors.New("the group is rebalancing")
)

// Session is one generation's membership of a group.
type Session struct {
	Partitions []topic.Partition // this member's

	member     *Member
	memberID   string
	generation int32
	layouts    map[string]*layout // what the assignment was made from
}

// TopicID is the id that the topic had when the session began.
func (s *Session) TopicID(name string) string { return s.layouts[name].id }

// ClusterID is the id of the cluster in which the session began.
func (s *Session) ClusterID() string { return s.layouts[s.member.topics[0]].cluster }

// Share is this member's part of all its topics' partitions.
func (s *Session) Share() (own, all int) {
	for _, name := range s.member.topics {
		all += len(s.layouts[name].leaders)
	}
	return len(s.Partitions), all
}

// Missing says why one of the member's topics cannot be read, or is nil.
func (s *Session) Missing() error {
	for _, name := range s.member.topics {
		if err := s.layouts[name].err(name); err != nil {
			return err
		}
	}
	return nil
}

// Offsets is where to resume. It waits while a transaction that holds any of them is undecided.
func (s *Session) Offsets(ctx context.Context) (offsets map[topic.Partition]Offset, err error) {
	ctx, cancel := context.WithTimeout(ctx, rebalanceTimeout)
	defer cancel()
	err = persist(ctx, passing, func() error {
		offsets, err = s.member.cluster.fetchOffsets(ctx, s.member.group, s.Partitions, true)
		return err
	})
	return offsets, explain(fmt.Sprintf("read the offsets of group %q", s.member.group), err)
}

// Keep sends heartbeats until ctx ends, and calls end, perhaps repeatedly, when the session should.
// A silent coordinator ends nothing: if the partitions have moved, the next commit is refused.
func (s *Session) Keep(ctx context.Context, end func(cause error)) {
	for sleep.For(ctx, heartbeatInterval) {
		switch err := s.heartbeat(ctx); {
		case codeOf(err) == sarama.ErrRebalanceInProgress:
			end(ErrRebalancing)
		case endsSession(err):
			end(fmt.Errorf("%w: %w", ErrSessionOver, err))
		}
		if err := s.topicsChanged(); err != nil {
			end(err)
		}
	}
}

func (s *Session) heartbeat(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	m := s.member
	return persist(ctx, passing, func() error {
		return m.atCoordinator(ctx, func(b *sarama.Broker) error {
			response, err := b.Heartbeat(&sarama.HeartbeatRequest{Version: 3, GroupId: m.group, GenerationId: s.generation, MemberId: s.memberID, GroupInstanceId: &m.instanceID})
			if err != nil {
				return err
			}
			return answer(response.Err)
		})
	})
}

func (s *Session) topicsChanged() error {
	for name, then := range s.layouts {
		switch now, _ := s.member.cluster.known(name); {
		case now == nil:
			return fmt.Errorf("%w: topic %q is no longer watched", ErrRebalancing, name)
		case now.id != then.id || now.cluster != then.cluster || len(now.leaders) != len(then.leaders):
			return fmt.Errorf("%w: topic %q has changed", ErrRebalancing, name)
		}
	}
	return nil
}

func endsSession(err error) bool {
	switch codeOf(err) {
	case sarama.ErrIllegalGeneration, sarama.ErrUnknownMemberId, sarama.ErrFencedInstancedId,
		sarama.ErrRebalanceInProgress, sarama.ErrGroupIDNotFound:
		return true
	default:
		return false
	}
}
