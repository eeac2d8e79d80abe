package window

import (
	"time"

	"github.com/oncehook/oncehook/internal/record"
	"github.com/oncehook/oncehook/internal/subscription"
)

// backlog is fetched records that are in no entry yet.
type backlog struct {
	records  []record.Record
	arrivals []arrival

	// How far cut has measured a batch that is still filling.
	measured, measuredBytes int
}

// arrival says when the records up to an offset were fetched.
type arrival struct {
	lastOffset int64
	at         time.Time
}

func (b *backlog) add(records []record.Record, now time.Time) {
	if len(records) == 0 {
		return
	}
	if b.records == nil {
		b.records = records
	} else {
		b.records = append(b.records, records...)
	}
	b.arrivals = append(b.arrivals, arrival{records[len(records)-1].Offset, now})
}

// flushAt is when the oldest record has waited long enough for a full batch, or zero if there is none.
func (b *backlog) flushAt(batch subscription.Batch) time.Time {
	if len(b.arrivals) == 0 {
		return time.Time{}
	}
	return b.arrivals[0].at.Add(batch.MaxWait)
}

// cut takes the next batch, or nil if there is none or it could yet grow and flush is false.
func (b *backlog) cut(rules Rules, flush bool) []record.Record {
	count, full := b.measure(rules)
	if count == 0 || (!full && !flush) {
		return nil
	}
	batch := b.records[:count]
	b.records, b.measured, b.measuredBytes = b.records[count:], 0, 0
	if len(b.records) == 0 {
		b.records, b.arrivals = nil, nil
	}
	for len(b.arrivals) > 0 && b.arrivals[0].lastOffset < b.records[0].Offset {
		b.arrivals = b.arrivals[1:]
	}
	return batch
}

func (b *backlog) measure(rules Rules) (count int, full bool) {
	if rules.Batch.MaxRecords == 1 {
		return min(len(b.records), 1), true
	}
	for ; b.measured < min(len(b.records), rules.Batch.MaxRecords); b.measured++ {
		size := rules.Size(&b.records[b.measured])
		if b.measured > 0 && b.measuredBytes+size > rules.Batch.MaxBytes {
			return b.measured, true
		}
		b.measuredBytes += size
	}
	return b.measured, b.measured == rules.Batch.MaxRecords
}
