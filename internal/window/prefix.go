package window

import (
	"slices"
	"time"

	"github.com/oncehook/oncehook/internal/staging"
)

// Finished returns the entries that may commit, stopping once their outputs pass maxBytes, and the
// offset that commits with them. The slice holds until Drop or Rewind.
func (w *Window) Finished(maxBytes int) (entries []*Entry, next int64) {
	count := 0
	for ; count < w.prefix && maxBytes > 0; count++ {
		maxBytes -= w.entries[count].Outputs.Bytes
	}
	return w.entries[:count:count], w.offsetAfter(count)
}

// Reach is the offset that all of the finished prefix would commit.
func (w *Window) Reach() int64 { return w.offsetAfter(w.prefix) }

func (w *Window) offsetAfter(count int) int64 {
	switch {
	case count < len(w.entries):
		return w.entries[count].Offset()
	case len(w.unformed.records) > 0:
		return w.unformed.records[0].Offset
	default:
		return w.fetched
	}
}

// Drop forgets the first entries, which have committed, and returns the bytes of their outputs.
func (w *Window) Drop(count int) (released int) {
	for _, e := range w.entries[:count] {
		released += e.Outputs.Bytes
		w.records -= len(e.Records)
		w.bytes -= e.bytes
		clear(e.Records) // their array lives on for the entries behind
	}
	clear(w.entries[:count])
	w.entries, w.prefix = w.entries[count:], w.prefix-count
	w.outputBytes -= released
	return released
}

// Rewind undoes a finished entry whose outputs Kafka refused, to rest until a time, and all that was
// done behind it, which may have built on it. It returns the bytes of the outputs that it dropped.
func (w *Window) Rewind(refused *Entry, until time.Time) (released int) {
	w.prefix = slices.Index(w.entries, refused)
	for _, e := range w.entries[w.prefix:] {
		switch {
		case e.state == finished:
			released += e.Outputs.Bytes
			w.unfinished += len(e.Records)
			e.state, e.Outputs = waiting, staging.Outputs{}
		case e.state == running && !e.void:
			e.void = true // nothing starts until it is back, or two requests could hold one key
			w.voids++
		}
	}
	w.outputBytes -= released
	w.Rest(refused, until)
	w.reorder()
	return released
}

// OutputBytes is what the finished entries hold of the staging budget.
func (w *Window) OutputBytes() int { return w.outputBytes }

// Crowded reports whether outputs take up so much that deliveries will soon wait for a commit.
func (w *Window) Crowded() bool { return w.outputBytes >= w.rules.MaxOutputBytes/2 }
