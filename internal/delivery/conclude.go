package delivery

import (
	"cmp"
	"time"

	"github.com/oncehook/oncehook/internal/subscription"
	"github.com/oncehook/oncehook/internal/window"
)

// conclude decides what becomes of an entry after an attempt.
func (s *session) conclude(j job, r *result, now time.Time) {
	p, entry := j.partition, j.entry
	if s.alive.Err() != nil { // cancellation is not failure
		s.budget.Release(r.outputs.Bytes)
		return
	}
	if j.verdict == nil && !r.unsent() {
		s.observe(j, r, now)
	}
	entry.Status, entry.Held, entry.Lettered = r.Status, false, false
	switch {
	case r.Class == subscription.Done:
		s.letterStreak = 0
		s.finish(p, entry, r)
	case r.blameless():
		entry.Setbacks++
		entry.Err = r.Err
		p.window.Rest(entry, now.Add(backoff(s.sub.Retry, entry.Setbacks)))
	case r.Fits > 0 && r.unsent(): // no attempt was made
		p.window.Split(entry, r.Fits)
		return
	case len(entry.Records) > 1 && (r.Fits > 0 || s.exhausted(j, r)):
		first, second := p.window.Split(entry, cmp.Or(r.Fits, len(entry.Records)/2))
		first.Part, second.Part = true, true
	default:
		until := s.spend(p, entry, j.attempt, r.Err, now)
		if !s.bury(j, r, now) {
			p.window.Rest(entry, until)
		}
	}
	s.config.Journal.add(j, r, s.redriving())
}

func (s *session) observe(j job, r *result, now time.Time) {
	if s.gate.cause == nil && r.Class == subscription.Unavailable && j.round == s.gate.round {
		s.log.Warn("the webhook is unavailable; backing off", "error", r.Err)
	}
	s.gate.observe(j.round, &r.Answer, now)
}

func (s *session) finish(p *partition, entry *window.Entry, r *result) {
	if !p.window.Finish(entry, r.outputs) {
		s.budget.Release(r.outputs.Bytes)
	}
}

// exhausted reports whether trying the same records again is no longer the next step. A batch is
// then split, to isolate the record at fault, and a single record is due to be dead-lettered.
func (s *session) exhausted(j job, r *result) bool {
	switch {
	case r.Class == subscription.Done || r.blameless():
		return false
	case r.Class == subscription.Rejected && s.sub.DeadLetter != nil:
		return true
	default:
		return j.attempt >= s.sub.Retry.MaxAttempts || (j.part && len(j.entry.Records) > 1)
	}
}

// spend counts a failed attempt, and returns when to make the next.
func (s *session) spend(p *partition, entry *window.Entry, attempt int, cause error, now time.Time) time.Time {
	if attempt > entry.Spent && (attempt == 1 || attempt == s.sub.Retry.MaxAttempts) {
		s.log.Warn("a delivery failed", "topic", p.committed.Topic, "partition", p.committed.Index, "offset", entry.Offset(),
			"attempt", attempt, "error", cause)
	}
	entry.Spent, entry.Err = attempt, cause
	return now.Add(backoff(s.sub.Retry, max(attempt, 1)))
}
