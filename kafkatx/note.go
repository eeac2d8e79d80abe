package kafkatx

import (
	"encoding/json"

	"github.com/oncehook/oncehook/internal/topic"
)

// Offset is a group's place in one partition.
type Offset struct {
	topic.Partition
	Next int64 // the first offset not yet dealt with

	// These are kept in the offset's metadata, and are zero if another program committed it.
	TopicID string // empty if the broker has no topic ids
	Lost    int64  // offsets that retention removed before they were read, in all
	Epoch   int64  // of the last seek before it
	Cluster string // where it was committed; a mirror copies the metadata to other clusters
	Owner   string // the id of the subscription or table that committed it

	LeaderEpoch LeaderEpoch
	Truncations int64 // how often its reader went back because Kafka had lost records
}

// offsetNote is a committed offset's metadata. Fields may be added, and none ever changed.
type offsetNote struct {
	Oncehook int    `json:"oncehook"`
	TopicID  string `json:"topic_id,omitempty"`
	Lost     int64  `json:"lost,omitempty"`
	Epoch    int64  `json:"epoch,omitempty"`
	Cluster  string `json:"cluster,omitempty"`
	Owner    string `json:"owner,omitempty"`

	LeaderEpoch LeaderEpoch `json:"leader_epoch,omitzero"`
	Truncations int64       `json:"truncations,omitempty"`
}

func (o Offset) note() *string {
	note := offsetNote{
		Oncehook: 1, TopicID: o.TopicID, Lost: o.Lost, Epoch: o.Epoch, Cluster: o.Cluster, Owner: o.Owner,
		LeaderEpoch: o.LeaderEpoch, Truncations: o.Truncations,
	}
	encoded, _ := json.Marshal(note) //nolint:errchkjson // numbers and text
	return new(string(encoded))
}

// readOffset takes metadata that is not a note for another program's, and keeps the offset.
func readOffset(p topic.Partition, next int64, metadata string) Offset {
	var note offsetNote
	if json.Unmarshal([]byte(metadata), &note) != nil || note.Oncehook < 1 {
		return Offset{Partition: p, Next: next}
	}
	return Offset{
		Partition: p, Next: next, TopicID: note.TopicID, Lost: note.Lost, Epoch: note.Epoch, Cluster: note.Cluster, Owner: note.Owner,
		LeaderEpoch: note.LeaderEpoch, Truncations: note.Truncations,
	}
}

// Of reports whether the offset is of the topic that has this id, and not of an earlier one by the same name.
func (o Offset) Of(topicID string) bool {
	return o.TopicID == "" || topicID == "" || o.TopicID == topicID
}
