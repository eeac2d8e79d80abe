package delivery

import (
	"errors"

	"github.com/oncehook/oncehook/internal/staging"
	"github.com/oncehook/oncehook/internal/subscription"
)

var (
	errUnconfirmed = errors.New("two publishes held the same record, apart from any timestamps and ids, so a proxy or client library may have retried; " +
		"the outputs are discarded and the records delivered again, to see whether the webhook means both. If it does, send both in one publish")
	errNothingRepublished = errors.New("the webhook published nothing when the records were delivered again to confirm their outputs; " +
		"the earlier outputs were discarded, so it must publish them again on every delivery")
)

// requireOutputs fails a confirming delivery that has no outputs, as committing it would lose the discarded ones.
func (s *session) requireOutputs(j job, r *result) {
	owed := j.entry.Confirmation.Begun() || j.entry.OwesOutputs
	if r.Class == subscription.Done && owed && len(r.outputs.Records) == 0 {
		s.discard(r, subscription.Failed, errNothingRepublished)
	}
}

// confirm holds back a successful attempt whose outputs a retry may have doubled.
func (s *session) confirm(j job, r *result) {
	if r.Class != subscription.Done {
		return
	}
	j.entry.Excused = 0
	switch j.partition.window.Habit.Judge(&j.entry.Confirmation, r.repeats, len(j.entry.Records), len(r.outputs.Records)) {
	case staging.DeliverAgain:
		s.discard(r, subscription.Unconfirmed, errUnconfirmed)
		j.entry.Excused, j.entry.Err = j.entry.Spent, nil
	case staging.CommitAfterRetry:
		s.config.Journal.meter.RepeatPrevented()
	case staging.Commit:
	}
}

func (s *session) discard(r *result, class subscription.Class, cause error) {
	s.config.Budget.Release(r.outputs.Bytes)
	r.Class, r.Err, r.outputs = class, cause, staging.Outputs{}
}
