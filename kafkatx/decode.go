package kafkatx

import (
	"cmp"
	"encoding/binary"
	"reflect"
	"slices"

	"github.com/IBM/sarama"

	"github.com/oncehook/oncehook/internal/record"
	"github.com/oncehook/oncehook/internal/topic"
)

// decodeBlock takes from a broker's answer the records that a reader at offset should see.
func decodeBlock(p topic.Partition, offset int64, block *sarama.FetchResponseBlock, committedOnly bool) fetchResult {
	d := decoder{partition: p}
	d.Next = offset
	if len(block.RecordsSet) == 0 {
		d.Next = max(offset, pastEmptyBatches(block))
		return d.fetchResult
	}
	if committedOnly {
		d.aborts = slices.SortedFunc(slices.Values(block.AbortedTransactions), func(a, b *sarama.AbortedTransaction) int {
			return cmp.Compare(a.FirstOffset, b.FirstOffset)
		})
	}
	count := 0
	for _, set := range block.RecordsSet {
		if set.RecordBatch != nil {
			count += len(set.RecordBatch.Records)
		}
	}
	d.Records = make([]record.Record, 0, count)
	for _, set := range block.RecordsSet {
		if set.RecordBatch != nil {
			d.batch(set.RecordBatch)
		} else if set.MsgSet != nil {
			d.legacy(set.MsgSet)
		}
	}
	if len(d.Records) < count/2 {
		d.Records = slices.Clone(d.Records)
	}
	return d.fetchResult
}

type decoder struct {
	fetchResult
	partition topic.Partition
	aborts    []*sarama.AbortedTransaction // not reached yet, in log order
	aborting  map[int64]bool               // the producers whose open transaction ends in an abort
}

func (d *decoder) batch(batch *sarama.RecordBatch) {
	if batch.PartialTrailingRecord { // cut off by the size limit; all before it has been seen
		d.Next = max(d.Next, batch.FirstOffset)
		return
	}
	d.noteEpoch(batch)
	visible := d.visible(batch)
	for _, source := range batch.Records {
		r := record.Record{Offset: batch.FirstOffset + source.OffsetDelta, Timestamp: timestamp(batch, source), Key: source.Key, Value: source.Value}
		if len(source.Headers) > 0 {
			r.Headers = make([]record.Header, len(source.Headers))
			for i, header := range source.Headers {
				r.Headers[i] = record.Header(*header)
			}
		}
		d.add(&r, visible)
	}
	d.Next = max(d.Next, batch.LastOffset()+1)
}

func (d *decoder) noteEpoch(batch *sarama.RecordBatch) {
	number := batch.PartitionLeaderEpoch
	if number >= 0 && batch.LastOffset() >= d.Next && (len(d.Epochs) == 0 || d.Epochs[len(d.Epochs)-1].Number != number) {
		d.Epochs = append(d.Epochs, LeaderEpoch{Known: true, Number: number, Since: max(batch.FirstOffset, d.Next)})
	}
}

// visible is false for markers and aborted records, which the broker sends along with the rest.
func (d *decoder) visible(batch *sarama.RecordBatch) bool {
	for ; len(d.aborts) > 0 && d.aborts[0].FirstOffset <= batch.LastOffset(); d.aborts = d.aborts[1:] {
		if d.aborting == nil {
			d.aborting = map[int64]bool{}
		}
		d.aborting[d.aborts[0].ProducerID] = true
	}
	if batch.Control {
		if isAbortMarker(batch) {
			delete(d.aborting, batch.ProducerID)
		}
		return false
	}
	return !batch.IsTransactional || !d.aborting[batch.ProducerID]
}

// isAbortMarker reads a control record's key: a version and a type, of two bytes each.
func isAbortMarker(batch *sarama.RecordBatch) bool {
	if len(batch.Records) == 0 || len(batch.Records[0].Key) < 4 {
		return false
	}
	return sarama.ControlRecordType(binary.BigEndian.Uint16(batch.Records[0].Key[2:])) == sarama.ControlRecordAbort
}

// legacy reads the formats from before Kafka 0.11, which old logs still hold.
func (d *decoder) legacy(set *sarama.MessageSet) {
	for _, outer := range set.Messages {
		inner := outer.Messages()
		for _, message := range inner {
			r := record.Record{Offset: message.Offset, Timestamp: record.TimeOf(message.Msg.Timestamp.UnixMilli()), Key: message.Msg.Key, Value: message.Msg.Value}
			if message.Msg.Version >= 1 { // inner offsets are relative, and the wrapper has the last one's
				r.Offset += outer.Offset - inner[len(inner)-1].Offset
			}
			if outer.Msg.LogAppendTime {
				r.Timestamp = record.TimeOf(outer.Msg.Timestamp.UnixMilli())
			}
			d.add(&r, true)
		}
		d.Next = max(d.Next, outer.Offset+1)
	}
}

// add drops a record from before the offset asked for: brokers send whole batches.
func (d *decoder) add(r *record.Record, visible bool) {
	d.bytes += r.Footprint()
	if visible && r.Offset >= d.Next {
		r.Topic, r.Partition = d.partition.Topic, d.partition.Index
		d.Records = append(d.Records, *r)
	}
}

// pastEmptyBatches is the offset after the batches that compaction has emptied, or zero. sarama drops
// such batches and tells only its own consumer where they end. Guessing instead could skip records.
func pastEmptyBatches(block *sarama.FetchResponseBlock) int64 {
	next := reflect.ValueOf(block).Elem().FieldByName("recordsNextOffset")
	if !next.IsValid() || next.IsNil() {
		return 0
	}
	return next.Elem().Int()
}
