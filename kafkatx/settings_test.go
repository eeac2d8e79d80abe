package kafkatx

import (
	"testing"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kfake"
)

func TestPartitionWithoutALeaderOrEnoughReplicasIsNotWritable(t *testing.T) {
	all := []int32{1, 2, 3}
	c := &Cluster{topics: map[string]*trackedTopic{"t": {
		settings: &loadedSettings{Settings: parseSettings([]*sarama.ConfigEntry{{Name: "min.insync.replicas", Value: "2"}})},
		layout: newLayout(&sarama.TopicMetadata{Partitions: []*sarama.PartitionMetadata{
			{ID: 0, Leader: 1, Replicas: all, Isr: all[:2]},
			{ID: 1, Leader: 1, Replicas: all, Isr: all[:1]},
			{ID: 2, Leader: -1, Replicas: all, Isr: all},
		}}),
	}}}
	for index, writable := range []bool{true, false, false} {
		if err := c.Writable(partition("t", int32(index))); (err == nil) != writable {
			t.Errorf("partition %d: got %v", index, err)
		}
	}
}

func TestSmallClusterIsBlamedOnlyForALogThatWasNotMade(t *testing.T) {
	r := newFakeRig(t, kfake.NumBrokers(1), kfake.BrokerConfigs(map[string]string{"offsets.topic.replication.factor": "3"}))
	made := r.Topic(1)
	c := r.connect(made)
	r.Contains("the diagnosis", c.missingLog(r.Context(), offsetsLog).Error(), "offsets.topic.replication.factor is 3")

	c.mu.Lock()
	tracked := c.topics[made]
	tracked.layout, tracked.askedAt = &layout{replicas: 3}, tracked.askedAt.AddDate(1, 0, 0) // two of its brokers are down
	c.mu.Unlock()
	r.OK(c.missingLog(r.Context(), ownLog{topic: made, settings: offsetsLog.settings}))
}
