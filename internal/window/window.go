// Package window holds one partition's fetched records until they commit. Deliveries finish in any
// order, and only the finished prefix is handed on, so outputs keep the order of their inputs and an
// offset never passes unfinished work. It does no I/O, reads no clock and starts no goroutine.
package window

import (
	"slices"
	"time"

	"github.com/oncehook/oncehook/internal/record"
	"github.com/oncehook/oncehook/internal/staging"
	"github.com/oncehook/oncehook/internal/subscription"
)

// Rules are a window's bounds and how it forms deliveries.
type Rules struct {
	Ordering subscription.Ordering
	Batch    subscription.Batch
	Size     func(*record.Record) int // what a record counts against Batch.MaxBytes

	MaxRecords     int // fetching stops at either of these
	MaxBytes       int
	MaxOutputBytes int // past this, only the entry that all the others wait for may start
}

// Window is a partition's records from the committed offset to the fetched one.
// Offsets have gaps, so contiguity is over the records and never over the integers.
type Window struct {
	Habit staging.Habit // of the partition's handler; the window only keeps it, for its owner

	rules Rules

	entries  []*Entry // in log order
	prefix   int      // how many of them, from the first on, are finished
	unformed backlog  // the records after the last entry
	fetched  int64

	order   keyOrder
	ready   entryHeap // waiting and not blocked, by offset
	resting entryHeap // by time
	voids   int

	records, bytes, outputBytes, unfinished int
}

// New makes an empty window at an offset.
func New(rules Rules, offset int64) *Window {
	return &Window{
		rules:   rules,
		fetched: offset,
		order:   keyOrder{ordering: rules.Ordering, last: map[string]*Entry{}},
		ready:   entryHeap{before: func(a, b *Entry) bool { return a.Offset() < b.Offset() }},
		resting: entryHeap{before: func(a, b *Entry) bool { return a.restUntil.Before(b.restUntil) }},
	}
}

// HasRoom says whether to fetch more.
func (w *Window) HasRoom() bool { return w.records < w.rules.MaxRecords && w.bytes < w.rules.MaxBytes }

// Unfinished counts the records that are still to be dealt with.
func (w *Window) Unfinished() int { return w.unfinished }

// Add appends fetched records; next is the offset that fetching goes on from.
func (w *Window) Add(records []record.Record, next int64, now time.Time) {
	w.bytes += record.Footprint(records)
	w.records += len(records)
	w.unfinished += len(records)
	w.unformed.add(records, now)
	w.fetched = next
}

// Start returns the earliest entry that may be delivered now, or nil. Finish, Rest or Split must follow.
func (w *Window) Start(now time.Time) *Entry {
	for e := w.resting.first(); e != nil && !e.restUntil.After(now); e = w.resting.first() {
		w.resting.dropFirst()
		w.wait(e)
	}
	if w.voids > 0 {
		return nil
	}
	crowded := w.outputBytes >= w.rules.MaxOutputBytes
	for formed := !crowded; formed && w.ready.first() == nil; {
		formed = w.form(now)
	}
	e := w.ready.first()
	if e == nil || (crowded && e != w.entries[0]) {
		return nil
	}
	w.ready.dropFirst()
	e.state = running
	return e
}

// Seize is Start for the entry at an offset, even if it rests. It is nil while that entry runs or must wait for another.
func (w *Window) Seize(offset int64) *Entry {
	at := slices.IndexFunc(w.entries, func(e *Entry) bool { return e.Offset() == offset })
	if at < 0 || w.voids > 0 {
		return nil
	}
	e := w.entries[at]
	if e.state == running || e.state == finished || e.blockers > 0 {
		return nil
	}
	w.resting.drop(e)
	w.ready.drop(e)
	e.state = running
	return e
}

// Due is the first time after now at which Start may find more with no other event, or zero.
func (w *Window) Due(now time.Time) time.Time {
	var due time.Time
	if e := w.resting.first(); e != nil {
		due = e.restUntil
	}
	if flush := w.unformed.flushAt(w.rules.Batch); flush.After(now) && (due.IsZero() || flush.Before(due)) {
		due = flush
	}
	return due
}

// form makes one more entry. It is put off until one is wanted, so that batches grow under a backlog.
func (w *Window) form(now time.Time) bool {
	if w.rules.Ordering == subscription.ByPartition && w.prefix < len(w.entries) {
		return false
	}
	stuck := !w.HasRoom() && len(w.entries) == 0
	records := w.unformed.cut(w.rules, stuck || !w.unformed.flushAt(w.rules.Batch).After(now))
	if records == nil {
		return false
	}
	e := newEntry(records)
	w.entries = append(w.entries, e)
	w.order.enter(e)
	w.wait(e)
	return true
}

func (w *Window) wait(e *Entry) {
	if e.state = waiting; e.blockers == 0 {
		w.ready.add(e)
	}
}

// IsHead reports whether all that is ahead of the entry has finished.
func (w *Window) IsHead(e *Entry) bool { return w.prefix < len(w.entries) && w.entries[w.prefix] == e }

// Finish keeps a running entry's outputs for the commit. It is false, and the outputs stay the
// caller's, if the entry was rewound meanwhile and must be delivered again.
func (w *Window) Finish(e *Entry, outputs staging.Outputs) bool {
	if w.unvoid(e) {
		w.wait(e)
		return false
	}
	e.state, e.Outputs, e.Err = finished, outputs, nil
	w.outputBytes += outputs.Bytes
	w.unfinished -= len(e.Records)
	for _, dependent := range w.order.leave(e) {
		if dependent.blockers--; dependent.state == waiting {
			w.wait(dependent)
		}
	}
	for w.prefix < len(w.entries) && w.entries[w.prefix].state == finished {
		w.prefix++
	}
	return true
}

// Rest puts a running entry off until a time. It keeps its place in every order.
func (w *Window) Rest(e *Entry, until time.Time) {
	w.unvoid(e)
	e.state, e.restUntil = resting, until
	w.resting.add(e)
}

// Split replaces a running entry by two, of which the first has count records.
func (w *Window) Split(e *Entry, count int) (first, second *Entry) {
	w.unvoid(e)
	first, second = newEntry(e.Records[:count]), newEntry(e.Records[count:])
	at := w.prefix + slices.Index(w.entries[w.prefix:], e)
	w.entries = slices.Replace(w.entries, at, at+1, first, second)
	w.reorder()
	return first, second
}

func (w *Window) unvoid(e *Entry) bool {
	void := e.void
	if e.void = false; void {
		w.voids--
	}
	return void
}

// reorder works out afresh who waits for whom.
func (w *Window) reorder() {
	clear(w.order.last)
	w.ready.entries = nil
	for _, e := range w.entries[w.prefix:] {
		if e.blockers, e.dependents = 0, nil; e.state != finished {
			w.order.enter(e)
		}
		if e.state == waiting {
			w.wait(e)
		}
	}
}

// Failing is the earliest entry whose last attempt failed, or nil.
func (w *Window) Failing() *Entry {
	for _, e := range w.entries[w.prefix:] {
		if e.Err != nil {
			return e
		}
	}
	return nil
}

// Oldest is the timestamp of the first unfinished record, or zero.
func (w *Window) Oldest() time.Time {
	switch {
	case w.prefix < len(w.entries):
		return w.entries[w.prefix].Records[0].Timestamp
	case len(w.unformed.records) > 0:
		return w.unformed.records[0].Timestamp
	default:
		return time.Time{}
	}
}
