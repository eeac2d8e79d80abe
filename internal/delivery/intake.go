package delivery

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oncehook/oncehook/internal/deadletter"
	"github.com/oncehook/oncehook/internal/record"
	"github.com/oncehook/oncehook/internal/window"
	"github.com/oncehook/oncehook/kafkatx"
)

// filterError is a record on which the filter failed, or a letter that is left out. It counts as rejected when its turn comes.
type filterError struct {
	offset int64
	err    error
}

// HasRoom, Add and Stalled make a partition its fetcher's kafkatx.Sink.
func (p *partition) HasRoom() bool {
	p.session.mu.Lock()
	defer p.session.mu.Unlock()
	return p.window.HasRoom() && p.fetched < p.end && p.truncation == nil
}

func (p *partition) Add(fetched kafkatx.Fetched) {
	s := p.session
	fetched = p.clip(fetched)
	records, failures := s.sift(fetched.Records)
	s.mu.Lock()
	defer s.mu.Unlock()
	if p.stall = nil; fetched.Truncated > 0 {
		p.noteTruncation(fetched)
		s.changed(p)
		return
	}
	if p.truncation != nil { // without room, a step only says that a stall is over
		return
	}
	if fetched.Lost > 0 {
		p.losses = append(p.losses, loss{fetched.Lost, fetched.Next})
		s.log.Error("retention removed records before they were delivered", "topic", p.committed.Topic, "partition", p.committed.Index,
			"lost", fetched.Lost, "resuming_at", fetched.Next)
	}
	now := time.Now()
	p.fetched, p.filterErrors = fetched.Next, append(p.filterErrors, failures...)
	p.leaderEpochs = append(p.leaderEpochs, fetched.Epochs...)
	p.window.Add(records, fetched.Next, now)
	s.changed(p)
	s.dispatch(now)
}

func (p *partition) Stalled(err error) {
	s := p.session
	s.mu.Lock()
	defer s.mu.Unlock()
	if errors.Is(err, kafkatx.ErrOffsetBeyondLog) {
		p.block(fmt.Errorf("%w, so Kafka has lost records or the offset was set wrongly", err))
		return
	}
	if p.stall == nil && s.shared.Cluster.Health() == nil {
		s.log.Warn("fetching fails", "error", err)
	}
	p.stall = err
}

// clip cuts off what lies past a redrive's end: letters written since, its own among them.
func (p *partition) clip(fetched kafkatx.Fetched) kafkatx.Fetched {
	if fetched.Next <= p.end {
		return fetched
	}
	p.session.mu.Lock()
	defer p.session.mu.Unlock()
	if end := max(p.end, p.fetched); fetched.Next > end {
		fetched.Records = slices.DeleteFunc(fetched.Records, func(r record.Record) bool { return r.Offset >= end })
		fetched.Next, fetched.Lost = end, max(fetched.Lost-(fetched.Next-end), 0)
	}
	return fetched
}

// sift drops the records that are not for this engine. To the window they are one more gap.
func (s *session) sift(records []record.Record) (kept []record.Record, failures []filterError) {
	if s.config.Filter == nil && !s.redriving() {
		return records, nil
	}
	filtered := 0
	for i := range records {
		r, wanted := &records[i], true
		if s.redriving() {
			if !deadletter.Belongs(r, s.sub.Name) {
				continue
			}
			wanted, r = deadletter.From(r, s.sub.Sources), new(deadletter.Open(r))
		}
		var err error
		if wanted && s.config.Filter != nil {
			wanted, err = s.config.Filter.Match(r)
		}
		switch {
		case err != nil:
			failures = append(failures, filterError{records[i].Offset, fmt.Errorf("the filter failed: %w", err)})
		case wanted:
		case s.redriving():
			failures = append(failures, filterError{records[i].Offset, errLeftOut})
		default:
			filtered++
			continue
		}
		kept = append(kept, records[i])
	}
	s.config.Journal.meter.Filtered(filtered)
	if record.Footprint(kept) < record.Footprint(records)/2 { // or they keep alive what the window does not count
		record.Detach(kept)
	}
	return kept, failures
}

// filterVerdict is the answer for an entry that holds a record on which the filter failed, or nil.
func (p *partition) filterVerdict(entry *window.Entry) *Answer {
	at, _ := slices.BinarySearchFunc(p.filterErrors, entry.Offset(), func(f filterError, offset int64) int { return cmp.Compare(f.offset, offset) })
	if at == len(p.filterErrors) {
		return nil
	}
	failure := p.filterErrors[at]
	index := slices.IndexFunc(entry.Records, func(r record.Record) bool { return r.Offset == failure.offset })
	if index < 0 {
		return nil
	}
	return new(Reject(entry.Records, index, failure.err))
}
