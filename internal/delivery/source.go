package delivery

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/oncehook/oncehook/internal/commit"
	"github.com/oncehook/oncehook/internal/subscription"
	"github.com/oncehook/oncehook/internal/window"
	"github.com/oncehook/oncehook/kafkatx"
)

const (
	// backlogRecords is how many records must wait, beyond those in flight, for commits to be spaced.
	backlogRecords = 64
	mostSpacing    = 100 * time.Millisecond
)

// taking is one partition's part of the transaction under way.
type taking struct {
	partition *partition
	entries   []*window.Entry
	offset    kafkatx.Offset
}

// Take makes a session its committer's commit.Source: each finished prefix, with its offset.
func (s *session) Take(maxBytes int) (commit.Load, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	load := commit.Load{Session: s.group}
	waiting, finished, pressed := 0, 0, false
	first := rand.Int() // so that no partition is always the one that maxBytes leaves out
	for i := range s.partitions {
		p := s.partitions[(first%len(s.partitions)+i)%len(s.partitions)]
		entries, next := p.window.Finished(maxBytes)
		if !p.worthCommitting(next) {
			continue
		}
		for _, entry := range entries {
			load.Units = append(load.Units, entry.Outputs.Records)
			maxBytes -= entry.Outputs.Bytes
			finished += len(entry.Records)
		}
		// Only a partition that moves counts: the backlog of a stuck one must not delay the others.
		waiting += p.window.Unfinished() - p.inFlight*s.sub.Batch.MaxRecords
		pressed = pressed || p.window.Crowded()
		offset := p.offsetAt(next)
		load.Offsets = append(load.Offsets, offset)
		s.taken = append(s.taken, taking{p, entries, offset})
	}
	if len(s.taken) == 0 {
		return load, false
	}
	now := time.Now()
	if maxBytes > 0 && !pressed && !s.closing {
		load.Spacing = spacing(waiting, finished, now.Sub(s.lastTake))
	}
	s.lastTake = now
	return load, true
}

// spacing keeps commits apart under a backlog, where fewer of them leave more CPU for delivery, in
// the broker above all. It adds at most a quarter to the time that the backlog costs a record anyway.
func spacing(waiting, finished int, elapsed time.Duration) time.Duration {
	if waiting < backlogRecords {
		return 0
	}
	toClear := min(elapsed, time.Second) * time.Duration(waiting) / time.Duration(max(finished, 1))
	return min(toClear/4, mostSpacing)
}

// Settle lets committed entries go. Aborted ones stay finished, and are taken again with no new delivery.
func (s *session) Settle(result commit.Result) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	s.commitErr = nil
	switch {
	case result.Outcome == kafkatx.Committed:
		s.release()
	case result.Outcome == kafkatx.Unknown:
		// Only Kafka knows now. The next session resumes from its offsets, never from these windows.
		s.fail(fmt.Errorf("the outcome of a commit is unknown: %w", result.Err))
	case errors.Is(result.Err, kafkatx.ErrSessionOver):
		s.fail(result.Err)
	case result.Refused != nil:
		s.rewind(result, now)
	default:
		s.commitErr = result.Err
	}
	for _, t := range s.taken {
		s.changed(t.partition)
	}
	s.taken = nil
	s.dispatch(now)
}

func (s *session) release() {
	for _, t := range s.taken {
		p := t.partition
		if p.committed.Next == noOffset {
			s.origins.markCommitted(t.offset.Partition, t.offset.TopicID)
		}
		full := !p.window.HasRoom()
		p.advance(t.offset)
		p.skipCommitted(t.entries)
		for _, entry := range t.entries {
			if entry.Lettered {
				s.config.Journal.meter.DeadLetters(1)
				s.log.Warn("dead-lettered a record", "topic", t.offset.Topic, "partition", t.offset.Index, "offset", entry.Offset())
			}
		}
		s.config.Budget.Release(p.window.Drop(len(t.entries)))
		p.goBackIfEmpty()
		if full && p.window.HasRoom() {
			s.fetcher.Wake()
		}
	}
}

// rewind fails each partition's first refused entry. Nothing behind it may commit: its offset would cover the refused one.
func (s *session) rewind(result commit.Result, now time.Time) {
	unit := 0
	for _, t := range s.taken {
		for i, entry := range t.entries {
			if refusal := result.Refused[unit+i]; refusal != nil {
				s.config.Budget.Release(t.partition.window.Rewind(entry, s.refused(t.partition, entry, refusal, now)))
				break
			}
		}
		unit += len(t.entries)
	}
}

// refused takes a commit's refusal for the end of the entry's attempt, and returns when to go on with it.
func (s *session) refused(p *partition, entry *window.Entry, refusal error, now time.Time) time.Time {
	if entry.Lettered {
		s.holdBack(p, entry, refusal)
		return now.Add(backoff(s.sub.Retry, max(entry.Spent, 1)))
	}
	cause := fmt.Errorf("a publish was accepted, and then refused by Kafka: %w", refusal)
	until := s.spend(p, entry, entry.Spent+1, cause, now)
	s.config.Journal.add(job{entry: entry, attempt: entry.Spent}, &result{
		Answer: Answer{Class: subscription.Failed, Status: entry.Status, Err: cause}, began: now, staged: entry.Outputs.Records, doom: refusal,
	}, s.redriving())
	// Delivering it again could only end here again.
	entry.Condemned = entry.Spent >= s.attemptsAllowed(entry) && (s.sub.DeadLetter != nil || len(entry.Records) > 1)
	return until
}
