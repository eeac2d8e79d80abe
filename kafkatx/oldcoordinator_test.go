package kafkatx

import (
	"errors"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/oncehook/oncehook/test/harness"
)

// committer is a member and its producer, behind a proxy to a broker of some version.
type committer struct {
	rig

	name     string
	index    int32 // of the partition whose offset it commits
	proxy    *harness.Proxy
	member   *Member
	session  *Session
	producer *Producer
}

func newCommitter(t *testing.T, version *kversion.Versions, options ...kfake.Opt) *committer {
	t.Helper()
	r := newFakeRig(t, append(options, kfake.MaxVersions(version))...)
	s := &committer{rig: r, name: r.Topic(2), proxy: harness.NewProxy(t, r.Brokers)}
	c := r.through(s.proxy, s.name)
	s.member, s.producer = c.Member(Membership{Group: r.Name(), InstanceID: "node", Topics: []string{s.name}}), r.producer(c)
	s.session = r.join(s.member)
	return s
}

func (s *committer) commit() (Outcome, error) {
	s.prepare(s.producer)
	offset := Offset{Partition: partition(s.name, s.index), Next: 1, TopicID: s.session.TopicID(s.name)}
	return s.producer.Commit(s.Context(), Transaction{Records: sized(s.name, 1), Offsets: []Offset{offset}, Session: s.session})
}

func (s *committer) want(what string, want Outcome, sessionOver bool) {
	s.Helper()
	if outcome, err := s.commit(); outcome != want || errors.Is(err, ErrSessionOver) != sessionOver {
		s.Fatalf("%s is %v (%v), want %v and the session over: %t", what, outcome, err, want, sessionOver)
	}
}

func (s *committer) loseOffsetCommit() {
	s.Helper()
	s.proxy.Apply(func(request harness.KafkaRequest) harness.Fault {
		return harness.Fault{LoseRequest: request.Key == kmsg.TxnOffsetCommit}
	})
	s.want("the unanswered commit", Aborted, false)
	s.proxy.Heal()
}

func TestSessionOutlivesAnUnansweredOffsetCommitFromKafka4On(t *testing.T) {
	s := newCommitter(t, kversion.V4_0_0())
	s.loseOffsetCommit()
	s.want("the next commit", Committed, false)
}

func TestUnansweredOffsetCommitTakesANewMemberIDBeforeKafka4(t *testing.T) {
	s := newCommitter(t, kversion.V3_9_0())
	s.loseOffsetCommit()
	s.want("the next commit", Aborted, true)
	before := s.session.memberID
	s.session = s.join(s.member)
	s.Equal("the member id is the same", s.session.memberID == before, false)
	s.want("the next session's commit", Committed, false)
}

// withOldBroker makes one of a Kafka 4.0 cluster's brokers pass for an older one.
func (s *committer) withOldBroker(node int32) {
	s.answerWith(kmsg.ApiVersions, func(request kmsg.Request) kmsg.Response {
		if handshake := request.GetVersion() > 0; handshake || s.Fake.CurrentNode() != node {
			return nil
		}
		return &kmsg.ApiVersionsResponse{ApiKeys: []kmsg.ApiVersionsResponseApiKey{{ApiKey: kmsg.TxnOffsetCommit.Int16(), MaxVersion: 4}}}
	})
}

func (s *committer) moveGroup() {
	for from := s.Fake.CoordinatorFor(s.member.group); s.Fake.CoordinatorFor(s.member.group) == from; {
		s.Fake.RehashCoordinators()
	}
}

// refuseStableOffset answers so many questions for partition 0's stable offset with an error, and counts all of them.
func (s *committer) refuseStableOffset(times int32, refusal *kerr.Error) (asked *atomic.Int32) {
	asked = new(atomic.Int32)
	s.answerWith(kmsg.OffsetFetch, func(request kmsg.Request) kmsg.Response {
		fetch, _ := request.(*kmsg.OffsetFetchRequest)
		if !fetch.RequireStable || !slices.Contains(fetch.Topics[0].Partitions, 0) || asked.Add(1) > times {
			return nil
		}
		refused := []kmsg.OffsetFetchResponseTopicPartition{{Offset: -1, ErrorCode: refusal.Code}}
		return &kmsg.OffsetFetchResponse{Topics: []kmsg.OffsetFetchResponseTopic{{Topic: s.name, Partitions: refused}}}
	})
	return asked
}

// countAtLast is what the count stood at when the last request of this kind came.
func (s *committer) countAtLast(key kmsg.Key, count *atomic.Int32) *atomic.Int32 {
	then := new(atomic.Int32)
	s.answerWith(key, func(kmsg.Request) kmsg.Response {
		then.Store(count.Load())
		return nil
	})
	return then
}

// In a rolling upgrade the group can come back to the broker that the stray was sent to.
func TestUnansweredOffsetCommitIsJudgedByTheBrokerThatItWasSentTo(t *testing.T) {
	s := newCommitter(t, kversion.V4_0_0(), kfake.NumBrokers(2))
	s.withOldBroker(s.Fake.CoordinatorFor(s.member.group))
	s.loseOffsetCommit()
	s.moveGroup()
	s.want("the next commit", Aborted, true)
}

func TestGroupIsEnrolledOnceAnOldCoordinatorHasAppliedTheLastTransaction(t *testing.T) {
	for name, c := range map[string]struct {
		version *kversion.Versions
		asked   int32
	}{"Kafka 3.9": {kversion.V3_9_0(), 4}, "Kafka 4.0, which need not be asked": {kversion.V4_0_0(), 0}} {
		t.Run(name, func(t *testing.T) {
			s := newCommitter(t, c.version)
			s.want("the first commit", Committed, false)
			asked := s.refuseStableOffset(3, kerr.UnstableOffsetCommit)
			atEnrolment := s.countAtLast(kmsg.AddOffsetsToTxn, asked)
			s.index = 1
			s.want("another partition's commit", Committed, false)
			s.Equal("questions before the group was enrolled", atEnrolment.Load(), c.asked)
			s.Equal("questions in all", asked.Load(), c.asked)
		})
	}
}

func TestOffsetsWaitWhenTheGroupHasMovedToAnOldCoordinator(t *testing.T) {
	s := newCommitter(t, kversion.V4_0_0(), kfake.NumBrokers(2))
	s.withOldBroker(1 - s.Fake.CoordinatorFor(s.member.group))
	s.want("the first commit", Committed, false)
	s.moveGroup()
	atSending := s.countAtLast(kmsg.TxnOffsetCommit, s.refuseStableOffset(3, kerr.UnstableOffsetCommit))
	s.want("the second commit", Committed, false)
	s.Equal("questions before the old coordinator got the offsets", atSending.Load(), 4)
}

// By then they may be another member's, whose own transactions keep them pending, or of a topic that is now denied.
func TestOffsetsOfOneSessionAreAwaitedBeforeTheNextAndNeverInIt(t *testing.T) {
	for name, c := range map[string]struct {
		refusal *kerr.Error
		asked   int32
	}{"pending": {kerr.UnstableOffsetCommit, 4}, "denied": {kerr.TopicAuthorizationFailed, 1}} {
		t.Run(name, func(t *testing.T) {
			s := newCommitter(t, kversion.V3_9_0())
			s.want("the first commit", Committed, false)
			asked := s.refuseStableOffset(3, c.refusal)
			atJoining := s.countAtLast(kmsg.JoinGroup, asked)
			session, err := s.member.Join(s.Context())
			s.OK(err)
			s.session, s.index = session, 1
			s.want("the next session's commit", Committed, false)
			s.Equal("questions before joining", atJoining.Load(), c.asked)
			s.Equal("questions in all", asked.Load(), c.asked)
		})
	}
}

// A new session would count the record's attempts from one again, and never dead-letter it.
func TestRecordRefusedDuringAnOffsetCommitEndsNoSession(t *testing.T) {
	s := newCommitter(t, kversion.V3_9_0())
	sent, lookedUp, refused := make(chan struct{}), make(chan struct{}), false
	s.answerWith(kmsg.Produce, func(kmsg.Request) kmsg.Response {
		if refused {
			return nil
		}
		refused = true
		denied := []kmsg.ProduceResponseTopicPartition{{ErrorCode: kerr.TopicAuthorizationFailed.Code}}
		return &kmsg.ProduceResponse{Topics: []kmsg.ProduceResponseTopic{{Topic: s.name, Partitions: denied}}}
	})
	// The offset commit is answered well after the refusal: once the cluster's watch has looked a few times more.
	looks := -1
	s.proxy.Apply(func(request harness.KafkaRequest) harness.Fault {
		switch {
		case request.Key == kmsg.TxnOffsetCommit:
			close(sent)
			return harness.Fault{HoldAnswer: lookedUp}
		case request.Key == kmsg.Produce:
			looks = 0
			return harness.Fault{HoldAnswer: sent}
		case request.Key == kmsg.Metadata && looks >= 0:
			if looks++; looks == 3 {
				close(lookedUp)
			}
		}
		return harness.Fault{}
	})
	if _, err := s.commit(); !errors.As(err, new(*RefusedError)) {
		t.Fatalf("the commit failed with %v, want a refusal", err)
	}
	s.proxy.Heal()
	s.want("the next commit", Committed, false)
}
