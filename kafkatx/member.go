package kafkatx

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/IBM/sarama"

	"github.com/oncehook/oncehook/internal/problem"
	"github.com/oncehook/oncehook/internal/topic"
)

const (
	sessionTimeout    = 15 * time.Second
	rebalanceTimeout  = 30 * time.Second
	heartbeatInterval = 2 * time.Second
)

// Member is a static member of a consumer group that rebalances eagerly. It serves one goroutine.
type Member struct {
	cluster    *Cluster
	group      string
	instanceID string
	topics     []string
	owner      string
	stamp      int64
	memberID   string
	admitted   bool // its last join gave it a session
	mixUps     mixUps
}

// Member makes a member that has not joined yet.
func (c *Cluster) Member(as Membership) *Member {
	return &Member{cluster: c, group: as.Group, instanceID: as.InstanceID, topics: as.Topics, owner: as.Owner, stamp: as.Stamp}
}

// Join begins a session. Everything that the last one began must have ended, commits above all:
// a member can rejoin under the generation that it had.
func (m *Member) Join(ctx context.Context) (*Session, error) {
	ctx, cancel := context.WithTimeout(ctx, rebalanceTimeout+lookupTimeout)
	defer cancel()
	if m.mixUps.stray {
		m.memberID = ""
	}
	var session *Session
	again := func(err error) bool {
		return endsSession(err) && codeOf(err) != sarama.ErrFencedInstancedId
	}
	err := persist(ctx, again, func() (err error) {
		if session, err = m.join(ctx); endsSession(err) && codeOf(err) != sarama.ErrRebalanceInProgress {
			m.memberID = ""
		}
		return err
	})
	if m.admitted = err == nil; errors.Is(err, ErrForeignMember) {
		return nil, err
	} else if err != nil {
		return nil, m.diagnose(ctx, err)
	}
	m.mixUps = mixUps{} // the coordinator may have been up- or downgraded
	return session, nil
}

func (m *Member) join(ctx context.Context) (*Session, error) {
	if m.memberID == "" {
		if err := m.checkOwners(ctx); err != nil {
			return nil, err
		}
		// A member left behind by a crash would be replaced in silence, keeping its old assignment.
		if err := m.Leave(ctx); err != nil {
			return nil, err
		}
	}
	joined, err := m.joinGroup(ctx)
	if err != nil {
		return nil, err
	}
	session := &Session{member: m, memberID: joined.MemberId, generation: joined.GenerationId}
	members, err := joined.GetMembers() // only the leader is told
	if err != nil {
		return nil, err
	}
	names := slices.Clone(m.topics)
	for _, member := range members {
		names = append(names, member.Topics...)
	}
	slices.Sort(names)
	if session.layouts, err = m.cluster.freshLayouts(ctx, slices.Compact(names)...); err != nil {
		return nil, err
	}
	assigned, err := m.syncGroup(ctx, session, members)
	if err != nil {
		return nil, err
	}
	if owner := string(assigned.UserData); joined.GroupProtocol == ownerProtocol && owner != m.owner {
		_ = m.Leave(ctx) // if this fails, the session times out
		return nil, m.foreignMember("it joined first")
	}
	for _, name := range slices.Sorted(slices.Values(m.topics)) { // and no other, whatever the leader says
		for _, index := range slices.Sorted(slices.Values(assigned.Topics[name])) {
			// A partition that this member cannot see yet ends the session once it can.
			if l := session.layouts[name]; l != nil && int(index) < len(l.leaders) {
				session.Partitions = append(session.Partitions, topic.Partition{Topic: name, Index: index})
			}
		}
	}
	return session, nil
}

func (m *Member) joinGroup(ctx context.Context) (response *sarama.JoinGroupResponse, err error) {
	request := &sarama.JoinGroupRequest{
		Version: 5, GroupId: m.group, MemberId: m.memberID, GroupInstanceId: &m.instanceID, ProtocolType: "consumer",
		SessionTimeout: milliseconds32(sessionTimeout), RebalanceTimeout: milliseconds32(rebalanceTimeout),
	}
	if err := m.offerProtocols(request); err != nil {
		return nil, err
	}
	err = m.cluster.awaitGroup(ctx, m.group, func(b *sarama.Broker) (err error) {
		if response, err = b.JoinGroup(request); err != nil {
			return err
		}
		if response.Err == sarama.ErrMemberIdRequired {
			request.MemberId = response.MemberId
			if response, err = b.JoinGroup(request); err != nil {
				return err
			}
		}
		return answer(response.Err)
	})
	if err == nil {
		m.memberID = response.MemberId
	}
	return response, err
}

// syncGroup returns this member's assignment, whose UserData is the group's rightful owner.
func (m *Member) syncGroup(ctx context.Context, session *Session, members map[string]sarama.ConsumerGroupMemberMetadata) (*sarama.ConsumerGroupMemberAssignment, error) {
	plan, owner := assign(m.group, members, session.layouts), []byte(rightfulOwner(members))
	request := &sarama.SyncGroupRequest{Version: 3, GroupId: m.group, GenerationId: session.generation, MemberId: session.memberID, GroupInstanceId: &m.instanceID}
	for id := range members {
		if err := request.AddGroupAssignmentMember(id, &sarama.ConsumerGroupMemberAssignment{Topics: plan[id], UserData: owner}); err != nil {
			return nil, err
		}
	}
	var response *sarama.SyncGroupResponse
	err := m.cluster.awaitGroup(ctx, m.group, func(b *sarama.Broker) (err error) {
		if response, err = b.SyncGroup(request); err != nil {
			return err
		}
		return answer(response.Err)
	})
	if err != nil {
		return nil, err
	}
	if len(response.MemberAssignment) == 0 {
		return &sarama.ConsumerGroupMemberAssignment{UserData: []byte(m.owner)}, nil
	}
	return response.GetMemberAssignment()
}

// Leave removes this instance from the group, whichever process joined as it.
func (m *Member) Leave(ctx context.Context) error {
	m.memberID = ""
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	err := persist(ctx, passing, func() error {
		return m.atCoordinator(ctx, func(b *sarama.Broker) error {
			response, err := b.LeaveGroup(&sarama.LeaveGroupRequest{Version: 3, GroupId: m.group, Members: []sarama.MemberIdentity{{GroupInstanceId: &m.instanceID}}})
			if err != nil {
				return err
			}
			return answer(response.Err)
		})
	})
	if code := codeOf(err); code == sarama.ErrUnknownMemberId || code == sarama.ErrGroupIDNotFound {
		return nil
	}
	return err
}

func (m *Member) atCoordinator(ctx context.Context, exchange func(*sarama.Broker) error) error {
	err := m.cluster.atCoordinator(ctx, coordinatorKey{sarama.CoordinatorGroup, m.group}, exchange)
	if codeOf(err) == sarama.ErrTopicAuthorizationFailed { // only an offset commit is refused so
		return denied("keep its place in "+strings.Join(m.topics, " or "), "Read on the topic")
	}
	return err
}

func (m *Member) diagnose(ctx context.Context, err error) error {
	switch codeOf(err) {
	case sarama.ErrFencedInstancedId:
		return problem.New(problem.KafkaUnavailable, "another process is in group %q as node %q; give each gateway its own --node-id", m.group, m.instanceID)
	case sarama.ErrInconsistentGroupProtocol:
		return problem.New(problem.GroupActive, "other consumers are in group %q; stop them", m.group)
	case sarama.ErrConsumerCoordinatorNotAvailable:
		if cure := m.cluster.missingLog(ctx, offsetsLog); cure != nil {
			return cure
		}
	default:
	}
	return explain(fmt.Sprintf("join group %q", m.group), err)
}
