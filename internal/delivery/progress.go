package delivery

import (
	"context"
	"maps"
	"time"

	"github.com/oncehook/oncehook/internal/problem"
	"github.com/oncehook/oncehook/internal/subscription"
	"github.com/oncehook/oncehook/internal/topic"
	"github.com/oncehook/oncehook/kafkatx"
)

const statusTimeout = 3 * time.Second

// Progress is every partition's offsets as Kafka has them, whoever reads it.
func (e *Engine) Progress(ctx context.Context) ([]subscription.PartitionStatus, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	cluster := e.shared.Cluster
	var partitions []topic.Partition
	topicIDs := map[string]string{}
	for _, name := range e.sub.Topics {
		info, err := cluster.Topic(ctx, name)
		if err != nil && !problem.Is(err, problem.TopicNotFound) {
			return nil, err
		}
		topicIDs[name] = info.ID
		partitions = append(partitions, topic.Partitions(name, info.Partitions)...)
	}
	origins := make([]subscription.Origin, len(partitions))
	for i, p := range partitions { // first, or a commit in between would make an offset look lost
		origins[i] = e.origins.of(p, topicIDs[p.Topic])
	}
	offsets, err := e.currentOffsets(ctx, partitions, origins)
	if err != nil {
		return nil, err
	}
	ends, err := cluster.Locate(ctx, partitions, kafkatx.Latest, e.committedOnly())
	if err != nil {
		return nil, err
	}
	elsewhere := problem.Is(e.barred(), problem.OtherCluster)
	statuses := make([]subscription.PartitionStatus, len(partitions))
	for i, p := range partitions {
		status := subscription.PartitionStatus{Topic: p.Topic, Partition: p.Index, End: new(ends[p])}
		offset, found := offsets[p]
		if next := e.resumption(origins[i], offset, found).next; next != noOffset && !elsewhere {
			status.Committed, status.Lag = &next, new(max(ends[p]-next, 0))
		}
		if offset.Of(topicIDs[p.Topic]) {
			status.Lost = offset.Lost
		}
		statuses[i] = status
	}
	return statuses, nil
}

// currentOffsets asks again, for stable ones, where Kafka shows nothing yet of an origin that has committed.
// It answers a commit before the offsets show, and a new partition's would look lost for that long.
func (e *Engine) currentOffsets(ctx context.Context, partitions []topic.Partition, origins []subscription.Origin) (map[topic.Partition]kafkatx.Offset, error) {
	offsets, err := e.shared.Cluster.GroupOffsets(ctx, e.sub.Group, partitions)
	if err != nil {
		return nil, err
	}
	var late []topic.Partition
	for i, p := range partitions {
		if shown, found := offsets[p]; origins[i].Committed && (!found || !shown.Of(origins[i].TopicID) || shown.Epoch < origins[i].Epoch) {
			late = append(late, p)
		}
	}
	stable, err := e.shared.Cluster.StableGroupOffsets(ctx, e.sub.Group, late)
	maps.Copy(offsets, stable)
	return offsets, err
}

func (e *Engine) committedOnly() bool { return e.sub.Isolation != subscription.ReadUncommitted }
