package kafkatx

import (
	"fmt"
	"testing"

	"github.com/IBM/sarama"
)

func member(claim string, topics ...string) sarama.ConsumerGroupMemberMetadata {
	return sarama.ConsumerGroupMemberMetadata{Topics: topics, UserData: []byte(claim)}
}

func stamped(stamps ...int64) map[string]sarama.ConsumerGroupMemberMetadata {
	members := map[string]sarama.ConsumerGroupMemberMetadata{}
	for i, stamp := range stamps {
		members[fmt.Sprint("m", i)] = member(fmt.Sprint(stampPrefix, stamp), "orders")
	}
	return members
}

func ordersOf(partitions int) map[string]*layout {
	return map[string]*layout{"orders": {leaders: make([]leader, partitions)}}
}

func TestOnlyTheNewestMembersGetPartitions(t *testing.T) {
	members := stamped(9, 10, 2, 10)
	members["stranger"] = sarama.ConsumerGroupMemberMetadata{Topics: []string{"orders"}, UserData: []byte("99")}
	plan := assign("group", members, ordersOf(6))
	if len(plan) != 2 || len(plan["m1"]["orders"]) != 3 || len(plan["m3"]["orders"]) != 3 {
		t.Errorf("the plan is %v, want three partitions each for m1 and m3", plan)
	}
}

func TestGroupsOfOnePartitionSpreadOverTheMembers(t *testing.T) {
	held := map[string]int{}
	for i := range 300 {
		for id := range assign(fmt.Sprint("gateway.team-", i), stamped(1, 1, 1), ordersOf(1)) {
			held[id]++
		}
	}
	if min(held["m0"], held["m1"], held["m2"]) < 70 {
		t.Errorf("300 groups fell as %v", held)
	}
}

func TestNewcomerOfAnotherOwnerGetsNothingWhateverItsStamp(t *testing.T) {
	members := map[string]sarama.ConsumerGroupMemberMetadata{
		"a": member(`{"owner": "theirs", "stamp": 9}`, "orders"),
		"b": member(`{"owner": "ours", "stamp": 1, "admitted": true}`, "orders"),
		"c": member(`{"owner": "ours", "stamp": 1}`, "orders"),
	}
	plan := assign("group", members, ordersOf(2))
	if owner := rightfulOwner(members); owner != "ours" || len(plan["b"]["orders"]) != 1 || len(plan["c"]["orders"]) != 1 {
		t.Errorf("the owner is %q and the plan %v, want ours, and a partition each for b and c", owner, plan)
	}
}

func TestNoMemberGetsATopicThatItDidNotAskFor(t *testing.T) {
	members, layouts := stamped(1), ordersOf(2)
	members["other"], layouts["refunds"] = member(stampPrefix+"1", "refunds"), layouts["orders"]
	if got, want := fmt.Sprint(assign("group", members, layouts)), "map[m0:map[orders:[0 1]] other:map[refunds:[0 1]]]"; got != want {
		t.Errorf("the plan is %s, want %s", got, want)
	}
}
