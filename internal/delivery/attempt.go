package delivery

import (
	"fmt"
	"time"

	"github.com/oncehook/oncehook/internal/staging"
	"github.com/oncehook/oncehook/internal/window"
)

// result is an answer weighed against what happened to the attempt's publishes.
type result struct {
	Answer
	outputs   staging.Outputs // only if Done
	blameless bool            // the gateway's own trouble doomed it
}

// attempt runs outside the lock.
func (s *session) attempt(j job) result {
	d := Delivery{Stream: j.partition.stream, Attempt: j.attempt, Records: j.entry.Records}
	r := s.try(d, j.head)
	if r.Class == Stale {
		d.Afresh = true
		r = s.try(d, j.head)
	}
	return r
}

func (s *session) try(d Delivery, head bool) result {
	if !s.sub.Transactional {
		return result{Answer: s.handler.Handle(s.alive, d)}
	}
	attempt := s.shared.Stage.Open(s.budget, head)
	d.Token = attempt.Token()
	r := result{Answer: s.handler.Handle(s.alive, d)}
	if r.Class == Done && len(r.Publish) > 0 {
		s.stageReply(attempt, r.Answer)
	}
	outputs, doom := attempt.Close()
	switch {
	case r.Class == Done && doom == nil:
		r.outputs = outputs
		return r
	case r.Class == Done:
		r.Class, r.Err = Failed, doom
	case doom != nil:
		r.Err = fmt.Errorf("%w; %w", r.Err, doom)
	}
	r.blameless = staging.Blameless(doom)
	s.budget.Release(outputs.Bytes)
	return r
}

// stageReply treats a reply as one more publish, so that a refusal dooms the attempt in the same way.
func (s *session) stageReply(attempt *staging.Attempt, answer Answer) {
	upload, err := attempt.Begin("")
	if err != nil {
		return
	}
	if err := s.shared.Checker.Check(s.alive, answer.Publish); err != nil {
		upload.Refuse(err)
		return
	}
	_, _ = upload.Stage(answer.Publish, answer.ReplyBytes, staging.Fingerprint{})
}

// conclude decides what becomes of an entry after an attempt.
func (s *session) conclude(j job, r result, now time.Time) {
	p, entry := j.partition, j.entry
	if s.alive.Err() != nil { // cancellation is not failure
		s.budget.Release(r.outputs.Bytes)
		return
	}
	if s.gate.cause == nil && r.Class == Unavailable {
		s.log.Warn("the webhook is unavailable; backing off", "error", r.Err)
	}
	s.gate.observe(j.round, r.Answer, now)
	switch {
	case r.Class == Done:
		if !p.window.Finish(entry, r.outputs) {
			s.budget.Release(r.outputs.Bytes)
		}
	case r.Class == Unavailable, r.blameless:
		entry.Setbacks++
		entry.Err = r.Err
		p.window.Rest(entry, now.Add(backoff(s.sub.Retry, entry.Setbacks)))
	case r.Fits > 0:
		p.window.Split(entry, r.Fits)
	default:
		p.window.Rest(entry, s.spend(p, entry, r.Err, now))
	}
}

// spend counts a failed attempt, and returns when to make the next.
func (s *session) spend(p *partition, entry *window.Entry, cause error, now time.Time) time.Time {
	entry.Spent++
	entry.Err = cause
	if entry.Spent == 1 || entry.Spent == s.sub.Retry.MaxAttempts {
		s.log.Warn("a delivery failed", "topic", p.committed.Topic, "partition", p.committed.Index, "offset", entry.Offset(),
			"attempt", entry.Spent, "error", cause)
	}
	return now.Add(backoff(s.sub.Retry, entry.Spent))
}
