package kafkatx

import (
	"hash/crc32"
	"maps"
	"slices"

	"github.com/IBM/sarama"
)

// rightfulOwner is the owner whose members may read: the one that was in the group first.
func rightfulOwner(members map[string]sarama.ConsumerGroupMemberMetadata) string {
	var best claim
	for _, id := range slices.Sorted(maps.Keys(members)) {
		if c := claimOf(members[id]); best.Owner == "" || (c.Admitted && !best.Admitted) {
			best = c
		}
	}
	return best.Owner
}

// assign deals the partitions round the rightful owner's members with the highest stamp.
// A replica that has not heard of a pause, a seek or a new webhook thus stops as soon as one that has joins.
//
// Each group begins its round at another member, or all the subscriptions of one partition would fall to one replica.
func assign(group string, members map[string]sarama.ConsumerGroupMemberMetadata, layouts map[string]*layout) sarama.BalanceStrategyPlan {
	owner := rightfulOwner(members)
	var newest int64
	readers := map[string][]string{} // by topic
	for _, id := range slices.Sorted(maps.Keys(members)) {
		c := claimOf(members[id])
		if c.Owner != owner || c.Stamp < newest {
			continue
		}
		if c.Stamp > newest {
			newest = c.Stamp
			clear(readers)
		}
		for _, name := range members[id].Topics {
			readers[name] = append(readers[name], id)
		}
	}
	plan := sarama.BalanceStrategyPlan{}
	turn := int(crc32.ChecksumIEEE([]byte(group)) >> 8)
	for _, name := range slices.Sorted(maps.Keys(readers)) {
		for _, p := range layouts[name].partitions(name) {
			plan.Add(readers[name][turn%len(readers[name])], name, p.Index)
			turn++
		}
	}
	return plan
}
