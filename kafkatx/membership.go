package kafkatx

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/IBM/sarama"
)

// A member offers both protocols, and the coordinator picks the first that all members offer.
// Format version 1 knows only stampProtocol, so a group speaks that until its last such replica has been upgraded.
const (
	ownerProtocol = "oncehook"
	stampProtocol = sarama.RoundRobinBalanceStrategyName
	stampPrefix   = "oncehook stamp "
)

// ErrForeignMember means that another deployment, with a database of its own, reads in the member's group.
var ErrForeignMember = errors.New("another deployment uses the group")

// Membership says who joins which group.
type Membership struct {
	Group      string
	InstanceID string
	Topics     []string
	Owner      string // the id of the subscription or table; members with different owners never read side by side
	Stamp      int64  // only the members with their owner's highest stamp get partitions
}

// claim is what a member tells the group's leader about itself.
type claim struct {
	Owner    string `json:"owner"`
	Stamp    int64  `json:"stamp"`
	Admitted bool   `json:"admitted"` // it was in the group's last generation
}

func (m *Member) offerProtocols(request *sarama.JoinGroupRequest) error {
	full, _ := json.Marshal(claim{Owner: m.owner, Stamp: m.stamp, Admitted: m.admitted}) //nolint:errchkjson // numbers and text
	return errors.Join(
		request.AddGroupProtocolMetadata(ownerProtocol, &sarama.ConsumerGroupMemberMetadata{Topics: m.topics, UserData: full}),
		request.AddGroupProtocolMetadata(stampProtocol, &sarama.ConsumerGroupMemberMetadata{
			Topics: m.topics, UserData: strconv.AppendInt([]byte(stampPrefix), m.stamp, 10),
		}))
}

// claimOf is zero for a member that is no gateway, and has no owner under stampProtocol.
func claimOf(member sarama.ConsumerGroupMemberMetadata) (c claim) {
	if digits, ok := bytes.CutPrefix(member.UserData, []byte(stampPrefix)); ok {
		c.Stamp, _ = strconv.ParseInt(string(digits), 10, 64)
	} else if json.Unmarshal(member.UserData, &c) != nil {
		return claim{}
	}
	return c
}

// checkOwners looks before joining, so that a newcomer from another deployment does not make the group rebalance.
// A group that is rebalancing shows no claims; its leader then turns the newcomer away.
func (m *Member) checkOwners(ctx context.Context) error {
	var consumers []consumer
	err := persist(ctx, passing, func() error {
		return m.atCoordinator(ctx, func(b *sarama.Broker) (err error) { consumers, err = classicConsumers(b, m.group); return err })
	})
	for _, other := range consumers {
		if other.owner != "" && other.owner != m.owner {
			return m.foreignMember("client at " + other.host)
		}
	}
	return err
}

func (m *Member) foreignMember(who string) error {
	return fmt.Errorf("%w %q (%s); give each deployment its own --prefix, or delete the subscription in one of them", ErrForeignMember, m.group, who)
}
