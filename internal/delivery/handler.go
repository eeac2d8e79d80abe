// Package delivery is one subscription's engine: it fetches records into windows, hands them to a
// handler, and commits each delivery's outputs together with its offset.
package delivery

import (
	"context"
	"time"

	"github.com/oncehook/oncehook/internal/record"
)

// Handler deals with deliveries. A subscription's is its webhook.
type Handler interface {
	// Handle makes one attempt, and returns soon after ctx ends.
	Handle(ctx context.Context, d Delivery) Answer
	// Size is about what a record adds to a request, and Overhead what a request takes without any.
	Size(*record.Record) int
	Overhead() int
}

// Delivery is one attempt at some records of one partition.
type Delivery struct {
	Stream  string // with the records' offsets, the same on every attempt at them and on no other
	Attempt int
	Token   string // empty unless transactional
	Records []record.Record
	Afresh  bool // the last attempt was Stale
}

// Class is what an answer means for its delivery.
type Class int

// The classes.
const (
	Failed      Class = iota // spends an attempt
	Done                     // the outputs and the offset commit
	Rejected                 // the same records will never do
	Unavailable              // no records will do for now; spends no attempt
	Stale                    // a reused connection broke before any answer; tried once more at once
)

// Answer is how an attempt went.
type Answer struct {
	Class      Class
	Err        error           // unless Done
	RetryAfter time.Duration   // if Unavailable
	Fits       int             // if positive, the batch is too large and should be split after so many records
	Publish    []record.Record // a reply's outputs, which keep ReplyBytes alive
	ReplyBytes int
}
