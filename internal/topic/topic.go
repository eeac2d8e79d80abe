// Package topic holds what is known of a Kafka topic as plain values, and what the topic would refuse.
package topic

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

// Request asks for a new topic. Zero numbers take the broker's defaults.
type Request struct {
	Name              string
	Partitions        int32
	ReplicationFactor int16
	Config            map[string]string
}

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
