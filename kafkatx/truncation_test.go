package kafkatx

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/oncehook/oncehook/internal/topic"
	"github.com/oncehook/oncehook/test/harness"
)

// writeEpochs writes one batch for each key, and begins a new leader epoch after each string of keys.
func (r rig) writeEpochs(name string, epochs ...string) {
	r.Helper()
	for _, keys := range epochs {
		for _, key := range keys {
			r.Produce(&kgo.Record{Topic: name, Key: []byte{byte(key)}, Value: []byte{}})
		}
		r.NewLeaderEpoch(name)
	}
}

func (r rig) surviving(c *Cluster, name string, next int64, epoch int32, since int64) int64 {
	r.Helper()
	next, err := c.Surviving(r.Context(), Offset{Partition: partition(name, 0), Next: next, LeaderEpoch: LeaderEpoch{true, epoch, since}})
	r.OK(err)
	return next
}

func TestPositionGoesBackToWhereTheLogsDiffer(t *testing.T) {
	r := newFakeRig(t)
	name := r.Topic(1)
	r.writeEpochs(name, "abcde", "", "fghij", "", "klm") // epoch 0 from offset 0, epoch 2 from 5, epoch 4 from 10 to 13
	c := r.connect(name)
	for what, test := range map[string]struct {
		next        int64
		epoch       int32
		since, want int64
	}{
		"inside its epoch":                  {3, 0, 0, 3},
		"at the end of its epoch":           {10, 2, 5, 10},
		"overwritten by one record":         {6, 0, 0, 5},
		"overwritten by two epochs":         {12, 0, 0, 5},
		"overwritten, and beyond the end":   {99, 2, 5, 10},
		"beyond the end":                    {99, 4, 10, 13},
		"in an epoch that was lost whole":   {12, 3, 10, 10},
		"replaced by an older epoch":        {9, 3, 7, 7},
		"given an epoch without any record": {5, 1, 5, 5},
		"given an epoch behind a backlog":   {2, 3, 2, 2},
	} {
		r.Equal(what, r.surviving(c, name, test.next, test.epoch, test.since), test.want)
	}
}

func TestCompactionAndRetentionNeitherHideNorFakeATruncation(t *testing.T) {
	r := newFakeRig(t)
	name := r.Topic(1, "cleanup.policy=compact,delete")
	r.writeEpochs(name, "abxx", "xcxxd", "xy")
	r.Fake.Compact()
	c := r.connect(name)
	left, _, _, err := c.ReadRecords(r.Context(), partition(name, 0), 0, 100)
	r.OK(err)
	r.Equal("the offsets left", offsetsOf(left), "[0 1 5 8 9 10]")
	r.Equal("after a gap", r.surviving(c, name, 4, 0, 0), 4)
	r.Equal("overwritten before a gap", r.surviving(c, name, 8, 0, 0), 5)

	var before kadm.Offsets
	before.AddOffset(name, 0, 8, -1)
	_, err = r.Admin.DeleteRecords(r.Context(), before)
	r.OK(err)
	r.Equal("before the start", r.surviving(c, name, 4, 0, 0), 4)
	r.Equal("overwritten, and partly removed", r.surviving(c, name, 10, 0, 0), 8)
}

func TestPositionFromALaterEpochThanTheLeadersStallsAndDoesNotMove(t *testing.T) {
	r := newRig(t)
	name := r.Topic(1)
	r.Produce(harness.Numbered(name, 0, 3, 1)...)
	var b bucket
	r.followFrom(r.connect(name), Offset{Partition: partition(name, 0), Next: 2, LeaderEpoch: LeaderEpoch{true, 7, 1}}, &b)
	r.Contains("the stall", r.awaitStall(&b).Error(), "leader epoch 7")
	r.await(&b, 0, 0)
}

func TestLeaderEpochCountsOnlyIfKafkaHoldsItTooWithOurMetadata(t *testing.T) {
	r := newRig(t)
	name := r.Topic(1)
	c, ours := r.connect(name), Offset{LeaderEpoch: LeaderEpoch{true, 0, 4}}
	for what, test := range map[string]struct {
		metadata string
		epoch    int32
		want     LeaderEpoch
	}{
		"ours":               {*ours.note(), 0, ours.LeaderEpoch},
		"copied by a mirror": {*ours.note(), -1, LeaderEpoch{}},
		"the release's":      {`{"oncehook":1}`, -1, LeaderEpoch{}},
		"another program's":  {"other", 0, LeaderEpoch{}},
	} {
		var offsets kadm.Offsets
		offsets.Add(kadm.Offset{Topic: name, At: 9, LeaderEpoch: test.epoch, Metadata: test.metadata})
		group := r.Name()
		r.OK(r.Admin.CommitAllOffsets(r.Context(), group, offsets))
		stored, err := c.GroupOffsets(r.Context(), group, []topic.Partition{partition(name, 0)})
		r.OK(err)
		r.Equal(what, []any{stored[partition(name, 0)].Next, stored[partition(name, 0)].LeaderEpoch}, []any{9, test.want})
	}
}

func TestNoRecordOfAnotherTopicByTheSameNameReachesASink(t *testing.T) {
	r := newRig(t)
	name := r.Topic(1)
	c := r.connect(name)
	old, err := c.Topic(r.Context(), name)
	r.OK(err)
	r.DeleteTopic(name)
	r.CreateTopic(name, 1)
	r.ProduceTo(0, harness.Numbered(name, 0, 3, 1)...)
	_, err = c.ReloadTopic(r.Context(), name)
	r.OK(err)
	for _, next := range []int64{1, 9} {
		var b bucket
		r.followFrom(c, Offset{Partition: partition(name, 0), Next: next, TopicID: old.ID}, &b)
		r.Contains("the stall", r.awaitStall(&b).Error(), errOtherTopic.Error())
		r.await(&b, 0, 0)
	}
}
