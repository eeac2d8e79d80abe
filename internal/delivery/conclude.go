package delivery

import (
	"cmp"
	"errors"
	"time"

	"github.com/oncehook/oncehook/internal/subscription"
	"github.com/oncehook/oncehook/internal/window"
)

// conclude decides what becomes of an entry after an attempt.
func (s *session) conclude(j job, r *result, now time.Time) {
	p, entry := j.partition, j.entry
	if s.alive.Err() != nil { // cancellation is not failure
		s.config.Budget.Release(r.outputs.Bytes)
		return
	}
	switch {
	case errors.Is(r.Err, errLeftOut):
		s.keepPending(j, r, now)
		return
	case j.verdict != nil:
	case r.Unsent && r.Class == subscription.Unavailable: // the handler is waiting, so this was no attempt
		s.config.Pace.refund(len(entry.Records))
		p.window.Rest(entry, now)
		return
	case r.Unsent:
		s.config.Pace.refund(len(entry.Records))
	default:
		s.observe(j, r, now)
	}
	entry.Status, entry.Held, entry.Lettered = r.Status, false, false
	s.confirm(j, r)
	switch {
	case r.Class == subscription.Unconfirmed:
		p.window.Rest(entry, now)
	case r.Class == subscription.Done:
		s.config.Journal.streak.end()
		s.finish(p, entry, r)
	case r.blameless():
		entry.Setbacks++
		entry.Err = r.Err
		p.window.Rest(entry, now.Add(backoff(s.sub.Retry, entry.Setbacks)))
	case r.Fits > 0 && r.Unsent:
		p.window.Split(entry, r.Fits)
		return
	case len(entry.Records) > 1 && (r.Fits > 0 || s.exhausted(j, r)):
		entry.Err = r.Err
		p.split(entry, cmp.Or(r.Fits, len(entry.Records)/2))
	default:
		until := s.spend(p, entry, j.attempt, r.Err, now)
		if !s.bury(j, r, now) {
			p.window.Rest(entry, until)
		}
	}
	if j.verdict == nil || r.Unsent { // any other verdict closes an attempt that is counted already
		s.config.Journal.meter.Attempt(r.Class, len(entry.Records), r.took)
	}
	s.config.Journal.add(j, r, s.redriving())
}

func (s *session) observe(j job, r *result, now time.Time) {
	if s.gate.cause == nil && r.Class == subscription.Unavailable && j.round == s.gate.round {
		s.log.Warn("the webhook is unavailable; backing off", "error", r.Err)
	}
	s.gate.observe(j.round, &r.Answer, now)
}

func (s *session) finish(p *partition, entry *window.Entry, r *result) bool {
	kept := p.window.Finish(entry, r.outputs)
	if !kept {
		s.config.Budget.Release(r.outputs.Bytes)
	}
	return kept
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
		return j.attempt >= j.allowed
	}
}

// attemptsAllowed is one for a part of a batch, unless it is a single record.
func (s *session) attemptsAllowed(entry *window.Entry) int {
	if entry.Part && len(entry.Records) > 1 {
		return entry.Excused + 1
	}
	return entry.Excused + s.sub.Retry.MaxAttempts
}

func (p *partition) split(entry *window.Entry, count int) {
	first, second := p.window.Split(entry, count)
	owed := errors.Is(entry.Err, errNothingRepublished)
	first.Part, second.Part = true, true
	first.OwesOutputs, second.OwesOutputs = owed, owed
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
