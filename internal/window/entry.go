package window

import (
	"container/heap"
	"slices"
	"time"

	"github.com/oncehook/oncehook/internal/record"
	"github.com/oncehook/oncehook/internal/staging"
)

type state uint8

const (
	waiting state = iota // for its turn
	running
	resting // until a time
	finished
)

// History is what has happened to an entry. The window only keeps it, for its owner.
type History struct {
	Spent    int   // attempts
	Setbacks int   // failures that spent none
	Err      error // the last failure of either kind, until the entry finishes
	Status   int   // of the last answer

	Confirmation staging.Confirmation
	Excused      int  // attempts spent before the confirmation's latest success; they do not count towards the limit
	OwesOutputs  bool // it is part of a batch whose outputs were discarded, and not published again

	Part      bool // of a batch that failed
	Condemned bool // it has no attempt left
	Held      bool // its dead letter is due, and cannot be written yet
	Lettered  bool // its output is its dead letter
}

// Entry is the records of one delivery: a contiguous run of the partition that commits whole.
type Entry struct {
	Records []record.Record
	Outputs staging.Outputs // once finished

	History

	state      state
	void       bool // running, on top of work that has been undone
	bytes      int
	restUntil  time.Time
	blockers   int      // unfinished entries just ahead of it in the order of its keys
	dependents []*Entry // those that it blocks
}

// Offset is the first record's.
func (e *Entry) Offset() int64 { return e.Records[0].Offset }

func newEntry(records []record.Record) *Entry {
	return &Entry{Records: slices.Clip(records), bytes: record.Footprint(records)}
}

// entryHeap is a priority queue of entries.
type entryHeap struct {
	entries []*Entry
	before  func(a, b *Entry) bool
}

func (h *entryHeap) first() *Entry {
	if len(h.entries) == 0 {
		return nil
	}
	return h.entries[0]
}

func (h *entryHeap) add(e *Entry) { heap.Push(h, e) }
func (h *entryHeap) dropFirst()   { heap.Pop(h) }

func (h *entryHeap) drop(e *Entry) {
	if at := slices.Index(h.entries, e); at >= 0 {
		heap.Remove(h, at)
	}
}

func (h *entryHeap) Len() int           { return len(h.entries) }
func (h *entryHeap) Less(i, j int) bool { return h.before(h.entries[i], h.entries[j]) }
func (h *entryHeap) Swap(i, j int)      { h.entries[i], h.entries[j] = h.entries[j], h.entries[i] }
func (h *entryHeap) Push(e any)         { h.entries = append(h.entries, e.(*Entry)) } //nolint:errcheck // only add pushes

func (h *entryHeap) Pop() any {
	last := len(h.entries) - 1
	h.entries[last], h.entries = nil, h.entries[:last]
	return nil
}
