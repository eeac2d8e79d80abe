package delivery

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/oncehook/oncehook/internal/commit"
	"github.com/oncehook/oncehook/internal/window"
	"github.com/oncehook/oncehook/kafkatx"
)

// backlogRecords is how many records must wait, beyond those in flight, for commits to be spaced.
const backlogRecords = 64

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
	unfinished, pressed := 0, false
	first := rand.Int() // so that no partition is always the one that maxBytes leaves out
	for i := range s.partitions {
		p := s.partitions[(first%len(s.partitions)+i)%len(s.partitions)]
		unfinished += p.window.Unfinished()
		entries, next := p.window.Finished(maxBytes)
		if next == p.committed.Next {
			continue
		}
		for _, entry := range entries {
			load.Units = append(load.Units, entry.Outputs.Records)
			maxBytes -= entry.Outputs.Bytes
		}
		pressed = pressed || p.window.Crowded()
		offset := p.offsetAt(next)
		load.Offsets = append(load.Offsets, offset)
		s.taken = append(s.taken, taking{p, entries, offset})
	}
	load.Backlog = unfinished > s.inFlight+backlogRecords && maxBytes > 0 && !pressed && !s.closing
	return load, len(s.taken) > 0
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
		p.committed = t.offset
		p.losses = slices.DeleteFunc(p.losses, func(l loss) bool { return l.before <= t.offset.Next })
		s.budget.Release(p.window.Drop(len(t.entries)))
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
				until := s.spend(t.partition, entry, fmt.Errorf("Kafka refused an output after its 202: %w", refusal), now) //nolint:staticcheck // a name
				s.budget.Release(t.partition.window.Rewind(entry, until))
				break
			}
		}
		unit += len(t.entries)
	}
}
