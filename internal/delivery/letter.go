package delivery

import (
	"fmt"
	"time"

	"github.com/oncehook/oncehook/internal/deadletter"
	"github.com/oncehook/oncehook/internal/problem"
	"github.com/oncehook/oncehook/internal/record"
	"github.com/oncehook/oncehook/internal/staging"
	"github.com/oncehook/oncehook/internal/window"
)

// stageLetter makes a record's dead letter its output, to be checked, budgeted and committed like any other.
func (s *session) stageLetter(j job, failed *record.Record, r *result) (staging.Outputs, error) {
	cause := deadletter.Cause{Subscription: s.sub.Name, Attempts: j.attempt, Status: r.Status, Message: r.Err.Error()}
	letter := []record.Record{deadletter.Write(s.sub.DeadLetterTopic(s.shared.Prefix), failed, cause)}
	if err := s.shared.Checker.Check(s.alive, letter); err != nil {
		return staging.Outputs{}, err
	}
	bytes := staging.Cost(letter, 0)
	if !s.budget.Take(bytes, j.head) {
		return staging.Outputs{}, problem.New(problem.Overloaded, "too much is waiting to commit")
	}
	return staging.Outputs{Records: letter, Bytes: bytes}, nil
}

// bury finishes a failed entry with its dead letter, if it has one and may.
func (s *session) bury(j job, r *result, now time.Time) bool {
	p, entry := j.partition, j.entry
	switch {
	case r.letterErr != nil:
		s.holdBack(p, entry, r.letterErr)
		return false
	case r.outputs.Records == nil:
		return false
	case j.skip == nil && s.throttled(now):
		s.budget.Release(r.outputs.Bytes)
		entry.Held = true
		entry.Err = fmt.Errorf("%w; after %d dead letters in a row, only one more is written each %s (max_consecutive)", entry.Err, s.letterStreak, s.sub.Retry.MaxBackoff)
		return false
	}
	if j.skip == nil {
		s.letterStreak, s.lastLetter = s.letterStreak+1, now
	}
	entry.Lettered = true
	s.finish(p, entry, r)
	return true
}

// throttled keeps a bad deploy from draining the whole topic into dead letters.
func (s *session) throttled(now time.Time) bool {
	most := s.sub.DeadLetter.MaxConsecutive
	return most > 0 && s.letterStreak >= most && now.Sub(s.lastLetter) < s.sub.Retry.MaxBackoff
}

// holdBack notes that a record stays where it is, because its dead letter cannot be written.
func (s *session) holdBack(p *partition, entry *window.Entry, cause error) {
	why := problem.New(problem.DeadLetterFailed, "the record cannot be dead-lettered: %s", problem.From(cause, problem.Internal).Detail)
	entry.Held, entry.Lettered, entry.Err = true, false, why
	s.config.Journal.meter.DeadLetterFailed()
	if p.skip != nil && p.skip.offset == entry.Offset() {
		p.endSkip(why)
	}
}
