package publish

import (
	"slices"
	"sync"
	"time"

	"github.com/oncehook/oncehook/internal/commit"
	"github.com/oncehook/oncehook/internal/problem"
	"github.com/oncehook/oncehook/internal/record"
	"github.com/oncehook/oncehook/kafkatx"
)

// call is one publish whose caller waits.
type call struct {
	records []record.Record
	bytes   int
	done    chan error

	aborted error // why the last transaction that held it came to nothing
	leaving bool
}

// queue is the calls that wait, as a commit.Source.
type queue struct {
	mu      sync.Mutex
	waiting []*call
	taken   []*call

	// Callers who were just answered tend to call again at once, while the broker is still writing the
	// last commit's markers and would refuse the next. Without a moment's wait for them, the first
	// gets a transaction to itself, and all the others wait for two.
	expected    int
	gatherUntil time.Time
	wake        func()
}

const gatherFor = 3 * time.Millisecond

func (q *queue) add(c *call) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.waiting = append(q.waiting, c); !q.gathering() {
		q.wake()
	}
}

func (q *queue) gathering() bool {
	return len(q.waiting) < q.expected && time.Now().Before(q.gatherUntil)
}

// withdraw is false for a call that is in a transaction now; that is then its last.
func (q *queue) withdraw(c *call) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	c.leaving = true
	at := slices.Index(q.waiting, c)
	if at >= 0 {
		q.waiting = slices.Delete(q.waiting, at, at+1)
	}
	return at >= 0
}

func (q *queue) Take(maxBytes int) (commit.Load, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.gathering() {
		return commit.Load{}, false
	}
	load := commit.Load{Units: make([][]record.Record, 0, len(q.waiting))}
	for _, c := range q.waiting {
		load.Units = append(load.Units, c.records)
		if maxBytes -= c.bytes; maxBytes <= 0 {
			break
		}
	}
	count := len(load.Units)
	q.taken, q.waiting = q.waiting[:count:count], slices.Clone(q.waiting[count:])
	return load, count > 0
}

func (q *queue) Settle(result commit.Result) {
	q.mu.Lock()
	defer q.mu.Unlock()
	var again []*call
	for i, c := range q.taken {
		switch refusal := result.Refused[i]; {
		case result.Outcome == kafkatx.Committed:
			c.done <- nil
		case result.Outcome == kafkatx.Unknown:
			c.done <- problem.New(problem.OutcomeUnknown, "Kafka did not say whether the commit happened, so all of the records were written or none: %v", result.Err)
		case refusal != nil:
			c.done <- refusal
		case c.leaving && result.Refused == nil:
			c.done <- unavailable(result.Err)
		default:
			if result.Refused == nil { // another caller's refusal is none of this one's business
				c.aborted = result.Err
			}
			again = append(again, c)
		}
	}
	if q.expected = len(q.taken) + len(q.waiting); q.expected > 1 {
		q.gatherUntil = time.Now().Add(gatherFor)
		time.AfterFunc(gatherFor, q.wake)
	}
	q.taken, q.waiting = nil, append(again, q.waiting...)
}
