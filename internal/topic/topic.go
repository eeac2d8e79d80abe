// Package topic holds what is known of a Kafka topic as plain values, and what the topic would refuse.
package topic

import (
	"strconv"
	"time"
)

// Summary is a topic as a listing shows it.
type Summary struct {
	Name              string
	Partitions        int32
	ReplicationFactor int16
}

// Description is a topic in full.
type Description struct {
	Summary
	ID     string
	Config map[string]string // the settings made on the topic itself; nil if they may not be read
	Ranges []Range           // by partition
}

// Range is the offsets that a partition holds: from Start up to, and not including, End.
type Range struct {
	Start, End int64
}

// Request asks for a new topic. Zero Partitions is the broker's default. Zero ReplicationFactor is
// three, or fewer on a smaller cluster, or the broker's default if that is higher.
type Request struct {
	Name              string
	Partitions        int32
	ReplicationFactor int16
	Config            map[string]string // the topic is not created without these
	Preferred         []Preference
}

// Preference is a setting for which a topic takes less if the cluster refuses the best value.
// The cluster's default is the last resort, but comes before a second choice that is lower.
type Preference struct {
	Setting string
	Values  []string // the best first
}

// KeepRecords prefers that a topic keeps every record for the first of these times, then for the next,
// and so on. Forever is a time too.
func KeepRecords(times ...time.Duration) []Preference {
	retention := Preference{Setting: "retention.ms"}
	for _, t := range times {
		retention.Values = append(retention.Values, strconv.FormatInt(t.Milliseconds(), 10))
	}
	return []Preference{retention, {"retention.bytes", []string{"-1"}}, {"cleanup.policy", []string{"delete"}}}
}

// Times of retention.
const (
	Day     = 24 * time.Hour
	Forever = -time.Millisecond
)

// Partition names one partition of a topic.
type Partition struct {
	Topic string
	Index int32
}

// Partitions lists those of a topic that has count.
func Partitions(name string, count int32) []Partition {
	partitions := make([]Partition, count)
	for i := range count {
		partitions[i] = Partition{Topic: name, Index: i}
	}
	return partitions
}
