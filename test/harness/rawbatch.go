package harness

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// ProduceBatch writes records as one batch to partition 0, with any timestamps. Those of Produce overflow in the year 2262.
func (r *Rig) ProduceBatch(records ...*kgo.Record) {
	r.Helper()
	name := records[0].Topic
	topics, err := r.Admin.ListTopics(r.Context(), name)
	r.OK(err)
	request := kmsg.NewPtrProduceRequest()
	request.Topics = []kmsg.ProduceRequestTopic{{
		Topic: name, TopicID: topics[name].ID, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: encodeBatch(0, -1, records)}},
	}}
	response, err := request.RequestWith(r.Context(), r.Kafka.Broker(int(topics[name].Partitions[0].Leader)))
	r.OK(err)
	r.OK(kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode))
}

func encodeBatch(first int64, leaderEpoch int32, records []*kgo.Record) []byte {
	const lengthEnd, crcAt, crcEnd = 12, 17, 21
	now := time.Now()
	stamp := func(r *kgo.Record) int64 { return cmp.Or(r.Timestamp, now).UnixMilli() }
	batch := kmsg.RecordBatch{
		FirstOffset: first, PartitionLeaderEpoch: leaderEpoch, Magic: 2, LastOffsetDelta: int32(len(records) - 1),
		FirstTimestamp: stamp(records[0]), ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1, NumRecords: int32(len(records)),
	}
	for i, source := range records {
		batch.MaxTimestamp = max(batch.MaxTimestamp, stamp(source))
		record := kmsg.Record{OffsetDelta: int32(i), TimestampDelta64: stamp(source) - batch.FirstTimestamp, Key: source.Key, Value: source.Value}
		for _, header := range source.Headers {
			record.Headers = append(record.Headers, kmsg.Header(header))
		}
		record.Length = int32(len(record.AppendTo(nil)) - 1)
		batch.Records = record.AppendTo(batch.Records)
	}
	batch.Length = int32(len(batch.AppendTo(nil)) - lengthEnd)
	raw := batch.AppendTo(nil)
	binary.BigEndian.PutUint32(raw[crcAt:], crc32.Checksum(raw[crcEnd:], crc32.MakeTable(crc32.Castagnoli)))
	return raw
}
