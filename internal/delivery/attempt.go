package delivery

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"time"

	"github.com/oncehook/oncehook/internal/deadletter"
	"github.com/oncehook/oncehook/internal/record"
	"github.com/oncehook/oncehook/internal/staging"
	"github.com/oncehook/oncehook/internal/subscription"
)

// result is an answer weighed against what happened to the attempt's publishes.
type result struct {
	Answer
	began   time.Time
	took    time.Duration
	staged  []record.Record
	repeats staging.Repeats
	doom    error
	outputs staging.Outputs // to commit: what was staged if Done, and else perhaps a dead letter

	letterErr error // why a dead letter that is due cannot be written
}

// blameless reports whether the attempt failed through no fault of its records, and so is not spent.
func (r *result) blameless() bool {
	return r.Class == subscription.Unavailable || (r.doom != nil && staging.Blameless(r.doom))
}

// attempt does a job's work outside the lock.
func (s *session) attempt(j job) result {
	records := j.entry.Records
	if s.redriving() {
		records = []record.Record{deadletter.Open(&records[0])}
	}
	var r result
	if j.verdict != nil {
		r = result{Answer: *j.verdict, began: time.Now()}
	} else {
		d := Delivery{ID: j.id(), Attempt: j.attempt, Records: records}
		if r = s.try(d, j.head); r.Stale && !r.blameless() {
			d.Afresh = true
			r = s.try(d, j.head)
		}
		s.requireOutputs(j, &r)
	}
	if len(records) == 1 && (j.skip != nil || (s.sub.DeadLetter != nil && s.exhausted(j, &r))) {
		r.outputs, r.letterErr = s.stageLetter(j, &records[0], &r)
	}
	return r
}

func (j *job) id() string {
	records := j.entry.Records
	var scratch [256]byte
	name := append(append(scratch[:0], j.partition.stream...), '/')
	name = append(strconv.AppendInt(name, records[0].Offset, 10), '-')
	sum := sha256.Sum256(strconv.AppendInt(name, records[len(records)-1].Offset, 10))
	return string(hex.AppendEncode(append(scratch[:0], "msg_"...), sum[:16]))
}

func (s *session) try(d Delivery, head bool) result {
	var attempt *staging.Attempt
	if s.sub.Transactional {
		attempt = s.shared.Stage.Open(s.config.Budget, head, s.sub.PublishTopics)
		d.Token = attempt.Token()
	}
	began := time.Now()
	r := result{Answer: s.config.Handler.Handle(s.alive, d), began: began, took: time.Since(began)}
	if attempt == nil {
		return r
	}
	if r.Class == subscription.Done && len(r.Publish) > 0 {
		s.stageReply(attempt, r.Answer)
	}
	outputs, doom := attempt.Close()
	r.staged, r.doom = outputs.Records, doom
	switch {
	case r.Class == subscription.Done && doom == nil:
		r.outputs, r.repeats = outputs, outputs.Repeats()
		return r
	case r.Class == subscription.Done:
		r.Class, r.Err = subscription.Failed, doom
	case doom != nil:
		r.Err = fmt.Errorf("%w; %w", r.Err, doom)
	}
	s.config.Budget.Release(outputs.Bytes)
	return r
}

// stageReply treats a reply as one more publish, so that a refusal dooms the attempt in the same way.
func (s *session) stageReply(attempt *staging.Attempt, answer Answer) {
	upload, err := attempt.Begin("")
	if err != nil {
		return
	}
	if err = upload.Permit(answer.Publish); err == nil {
		err = s.shared.Checker.Check(s.alive, answer.Publish)
	}
	if err != nil {
		upload.Refuse(err)
		return
	}
	_, _ = upload.Stage(answer.Publish, answer.ReplyBytes, staging.Fingerprint{})
}
