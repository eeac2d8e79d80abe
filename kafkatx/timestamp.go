package kafkatx

import (
	"time"

	"github.com/IBM/sarama"

	"github.com/oncehook/oncehook/internal/record"
)

// sarama multiplies a record's timestamp delta by 10^6 = 2^6 × 15625 to make a Duration, which overflows at 292 years.
// Multiplying by the inverse of 15625 undoes that for the delta's lower 58 bits, which hold every time that we can show.
const (
	inverseOf15625 = 0x10fb65668c26139 // modulo 2^58
	lower58Bits    = 1<<58 - 1
)

// timestamp is zero for Kafka's -1, which stands for none, and for any other time that record.TimeOf does not take.
func timestamp(batch *sarama.RecordBatch, r *sarama.Record) time.Time {
	latest := max(batch.MaxTimestamp.UnixMilli(), -1)
	if batch.LogAppendTime {
		return record.TimeOf(latest)
	}
	first := max(batch.FirstTimestamp.UnixMilli(), -1)
	at := (first + int64(r.TimestampDelta>>6)*inverseOf15625) & lower58Bits
	switch {
	case first < 0 && at > latest: // sarama hides a negative first timestamp, so the base may not be -1
		return time.Time{}
	case latest > lower58Bits && at <= latest&lower58Bits && latest&lower58Bits <= record.LastMillisecond:
		return time.Time{} // the batch holds nanoseconds whose lower bits look like a time
	}
	return record.TimeOf(at)
}
