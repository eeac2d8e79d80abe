package window_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/oncehook/oncehook/internal/record"
	"github.com/oncehook/oncehook/internal/staging"
	"github.com/oncehook/oncehook/internal/subscription"
	"github.com/oncehook/oncehook/internal/window"
)

var noon = time.Date(2026, time.January, 2, 12, 0, 0, 0, time.UTC)

func newWindow(ordering subscription.Ordering, batch int, wait time.Duration) *window.Window {
	return window.New(window.Rules{
		Ordering: ordering, Batch: subscription.Batch{MaxRecords: batch, MaxBytes: 1000, MaxWait: wait},
		Size: (*record.Record).Size, MaxRecords: 8, MaxBytes: 1 << 20, MaxOutputBytes: 100,
	}, 0)
}

// add fetches a record for each letter, which is its key.
func add(w *window.Window, from int64, keys string) {
	var records []record.Record
	for i, key := range []byte(keys) {
		records = append(records, record.Record{Offset: from + int64(i), Key: []byte{key}})
	}
	w.Add(records, from+int64(len(keys)), noon)
}

// expectStarts starts all that may start, and compares their offsets.
func expectStarts(t *testing.T, w *window.Window, now time.Time, want string) []*window.Entry {
	t.Helper()
	var entries []*window.Entry
	var got [][]int64
	for e := w.Start(now); e != nil; e = w.Start(now) {
		entries, got = append(entries, e), append(got, offsets(e.Records))
	}
	if fmt.Sprint(got) != want {
		t.Fatalf("started %v, want %s", got, want)
	}
	return entries
}

func TestAHotKeyHoldsUpOnlyItself(t *testing.T) {
	w := newWindow(subscription.ByKey, 1, 0)
	add(w, 0, "aaabac")
	started := expectStarts(t, w, noon, "[[0] [3] [5]]")
	w.Finish(started[0], staging.Outputs{})
	expectStarts(t, w, noon, "[[1]]")
}

func TestALateHeadCommitsAllThatFinishedBehindIt(t *testing.T) {
	w := newWindow(subscription.Unordered, 1, 0)
	add(w, 0, "ab")
	started := expectStarts(t, w, noon, "[[0] [1]]")
	if w.Finish(started[1], staging.Outputs{}); w.Reach() != 0 {
		t.Fatalf("reach %d passes the unfinished head", w.Reach())
	}
	if w.Finish(started[0], staging.Outputs{}); w.Reach() != 2 {
		t.Fatalf("reach %d, want 2", w.Reach())
	}
}

func TestAShortBatchWaitsFromItsFirstRecordsArrival(t *testing.T) {
	w := newWindow(subscription.Unordered, 3, time.Second)
	add(w, 0, "abcd")
	expectStarts(t, w, noon, "[[0 1 2]]")
	w.Add([]record.Record{{Offset: 4}}, 5, noon.Add(time.Second/2))
	if due := w.Due(noon); !due.Equal(noon.Add(time.Second)) {
		t.Fatalf("due at %s", due)
	}
	expectStarts(t, w, noon.Add(time.Second-1), "[]")
	expectStarts(t, w, noon.Add(time.Second), "[[3 4]]")
}

func TestABatchThatCannotGrowDoesNotWait(t *testing.T) {
	w := newWindow(subscription.ByPartition, 100, time.Hour)
	add(w, 0, "abcdefgh")
	expectStarts(t, w, noon, "[[0 1 2 3 4 5 6 7]]")
}

func TestThePartsOfASplitKeepTheirKeys(t *testing.T) {
	w := newWindow(subscription.ByKey, 2, 0)
	add(w, 0, "abbc")
	w.Split(expectStarts(t, w, noon, "[[0 1]]")[0], 1)
	parts := expectStarts(t, w, noon, "[[0] [1]]")
	w.Finish(parts[1], staging.Outputs{})
	expectStarts(t, w, noon, "[[2 3]]")
}

func TestOutputsOfFollowersStopFollowersButNotTheHead(t *testing.T) {
	w := newWindow(subscription.Unordered, 1, 0)
	add(w, 0, "ab")
	started := expectStarts(t, w, noon, "[[0] [1]]")
	w.Finish(started[1], staging.Outputs{Bytes: 100})
	w.Rest(started[0], noon.Add(time.Second))
	add(w, 2, "cd")
	expectStarts(t, w, noon, "[]")
	expectStarts(t, w, noon.Add(time.Second), "[[0]]")
}
