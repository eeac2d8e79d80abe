package delivery

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/oncehook/oncehook/internal/deadletter"
	"github.com/oncehook/oncehook/internal/problem"
	"github.com/oncehook/oncehook/internal/record"
	"github.com/oncehook/oncehook/internal/staging"
	"github.com/oncehook/oncehook/internal/topic"
	"github.com/oncehook/oncehook/internal/window"
)

// LetterBytes is the max.message.bytes of a dead-letter topic that the gateway creates.
const LetterBytes = 32<<20 + deadletter.Growth

// errLeftOut is the verdict on a letter that the subscription's filter, or its topics, exclude from a redrive.
// The redrive's offset passes the letter all the same, so a copy commits with that offset and waits for the next redrive.
var errLeftOut = errors.New("the letter is left out of this redrive")

// stageLetter makes a record's dead letter its output, to be checked, budgeted and committed like any other.
func (s *session) stageLetter(j job, failed *record.Record, r *result) (staging.Outputs, error) {
	cause := deadletter.Cause{Subscription: s.sub.Name, Table: s.config.OfTable, Attempts: j.attempt, Status: r.Status, Message: r.Err.Error()}
	letter := []record.Record{deadletter.Write(s.sub.DeadLetterTopic(s.shared.Prefix), failed, cause)}
	if errors.Is(r.Err, errLeftOut) {
		letter[0] = deadletter.Copy(&j.entry.Records[0])
	}
	if err := s.checkLetter(letter); err != nil {
		return staging.Outputs{}, err
	}
	bytes := staging.Cost(letter, 0)
	if !s.config.Budget.Take(bytes, j.head) {
		return staging.Outputs{}, problem.New(problem.Overloaded, "too much is waiting to commit")
	}
	return staging.Outputs{Records: letter, Bytes: bytes}, nil
}

// checkLetter makes room for a letter that is too large for a default dead-letter topic. Earlier versions
// gave that topic only the limit of its input. A topic with another name, or with retention, is the operator's.
func (s *session) checkLetter(letter []record.Record) error {
	refusal := s.shared.Checker.Check(s.alive, letter)
	name := letter[0].Topic
	if !problem.Is(refusal, problem.TooLarge) || !strings.HasPrefix(name, s.shared.Prefix+".") || !strings.HasSuffix(name, ".dlq") {
		return refusal
	}
	size := topic.BatchOverhead + topic.EncodedSize(&letter[0])
	info, err := s.shared.Cluster.Topic(s.alive, name)
	if err != nil || info.Expires || size > LetterBytes {
		return refusal
	}
	for _, limit := range []int{LetterBytes, size} { // a cluster may cap the setting
		if err = s.shared.Cluster.RaiseMessageLimit(s.alive, name, limit); err == nil {
			return s.shared.Checker.Check(s.alive, letter)
		}
	}
	return problem.New(problem.TooLarge, "%s; %s", problem.From(refusal, problem.Internal).Detail, problem.From(err, problem.Internal).Detail)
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
	case j.skip == nil && !s.config.Journal.streak.extend(s.sub.DeadLetter.MaxConsecutive, s.sub.Retry.MaxBackoff, now):
		s.config.Budget.Release(r.outputs.Bytes)
		entry.Held = true
		entry.Err = fmt.Errorf("%w; after %d dead letters in a row, only one more is written each %s (max_consecutive)",
			entry.Err, s.sub.DeadLetter.MaxConsecutive, s.sub.Retry.MaxBackoff)
		return false
	default:
		entry.Lettered = s.finish(p, entry, r)
		return true
	}
}

// keepPending finishes a letter that is left out, with its copy. That is neither an attempt nor a new dead letter.
func (s *session) keepPending(j job, r *result, now time.Time) {
	if r.letterErr == nil {
		s.finish(j.partition, j.entry, r)
		return
	}
	s.holdBack(j.partition, j.entry, r.letterErr)
	j.entry.Setbacks++
	j.partition.window.Rest(j.entry, now.Add(backoff(s.sub.Retry, j.entry.Setbacks)))
}

// holdBack notes that a record stays where it is, because its dead letter cannot be written.
func (s *session) holdBack(p *partition, entry *window.Entry, cause error) {
	entry.Lettered = false
	if !staging.Blameless(cause) { // such trouble passes by itself
		cause = problem.New(problem.DeadLetterFailed, "the record cannot be dead-lettered: %s", problem.From(cause, problem.Internal).Detail)
		entry.Held, entry.Err = true, cause
		s.config.Journal.meter.DeadLetterFailed()
	}
	if p.skip != nil && p.skip.offset == entry.Offset() {
		p.endSkip(cause)
	}
}

// streak is the dead letters since the last success. Its limit keeps a bad deploy from draining a whole topic.
type streak struct {
	mu      sync.Mutex
	letters int
	last    time.Time
}

// extend reports whether one more letter may be written: up to most, and then one each interval.
func (s *streak) extend(most int, interval time.Duration, now time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if most > 0 && s.letters >= most && now.Sub(s.last) < interval {
		return false
	}
	s.letters, s.last = s.letters+1, now
	return true
}

func (s *streak) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.letters = 0
}
