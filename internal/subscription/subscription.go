// Package subscription holds a subscription as plain values, and the pure rules about one.
package subscription

import (
	"time"

	"github.com/oncehook/oncehook/internal/record"
)

// Spec is what a user asks for, with every default filled in.
type Spec struct {
	Name          string
	Topics        []string
	URL           string
	Group         string
	Start         Start
	Transactional bool
	Isolation     Isolation
	Ordering      Ordering
	Concurrency   int
	Batch         Batch
	Format        Format
	Encoding      record.Encoding
	Reply         bool
	Timeout       time.Duration
	Retry         Retry
	Headers       map[string]Secret
}

// Subscription is a stored Spec.
type Subscription struct {
	Spec
	ID        string // random, so that a name used again is another subscription
	Version   int64  // rises with each change
	OwnsGroup bool   // the group has the default name, and is deleted with the subscription
	CreatedAt time.Time
	UpdatedAt time.Time
}

// Start is where a new subscription begins: the earliest record, the first at or after Time, or else the latest.
type Start struct {
	Earliest bool
	Time     time.Time
}

// Isolation says whether records of open and aborted transactions are delivered.
type Isolation string

// The isolations.
const (
	ReadCommitted   Isolation = "read_committed"
	ReadUncommitted Isolation = "read_uncommitted"
)

// Ordering says which requests may be in flight together.
type Ordering string

// The orderings.
const (
	ByPartition Ordering = "partition"
	ByKey       Ordering = "key"
	Unordered   Ordering = "none"
)

// Format is the shape of a delivery's request.
type Format string

// The formats.
const (
	FormatJSON Format = "json"
	FormatRaw  Format = "raw"
)

// Batch bounds the records of one request.
type Batch struct {
	MaxRecords int
	MaxBytes   int // of the HTTP body; a single record is sent whatever its size
	MaxWait    time.Duration
}

// Retry is how a failed delivery is tried again.
type Retry struct {
	MaxAttempts    int
	InitialBackoff time.Duration
	MaxBackoff     time.Duration
}

// Secret is text that will not print.
type Secret string

// Origin is where a subscription begins in one partition, for as long as Kafka has no offset for it.
type Origin struct {
	Topic     string
	TopicID   string // a recreated topic has another
	Partition int32
	Offset    int64
	Committed bool // Kafka has held an offset, so a missing one is lost, not new
}
