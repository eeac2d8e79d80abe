package upgrade

import (
	"encoding/base64"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// transactionTimeout is the default of --transaction-timeout.
const transactionTimeout = 10 * time.Second

// restoreKafka writes a fixture to an empty cluster, each record at its former offset.
func (f *fixture) restoreKafka() {
	f.Helper()
	for _, topic := range readAll[storedTopic](f, topicsFile) {
		f.restoreTopic(topic)
	}
	f.restoreRecords(readAll[storedRecord](f, recordsFile))
	for _, stored := range readAll[storedOffset](f, offsetsFile) {
		var offsets kadm.Offsets
		offsets.Add(kadm.Offset{Topic: stored.Topic, Partition: stored.Partition, At: stored.Offset, LeaderEpoch: -1, Metadata: stored.Metadata})
		f.OK(f.Admin.CommitAllOffsets(f.Context(), stored.Group, offsets))
	}
}

func (f *fixture) restoreTopic(topic storedTopic) {
	f.Helper()
	f.CreateTopic(topic.Name, int32(len(topic.Starts)), append(topic.Config, "retention.ms=-1")...) // the records keep their old timestamps
	created, err := f.Admin.ListTopics(f.Context(), topic.Name)
	f.OK(err)
	f.renames = append(f.renames, topic.ID, spellTopicID(created[topic.Name].ID))
	for partition, start := range topic.Starts {
		if start == 0 {
			continue
		}
		for range start {
			f.ProduceTo(int32(partition), &kgo.Record{Topic: topic.Name, Key: []byte("removed")})
		}
		var before kadm.Offsets
		before.AddOffset(topic.Name, int32(partition), start, -1)
		deleted, err := f.Admin.DeleteRecords(f.Context(), before)
		f.OK(errors.Join(err, deleted.Error()))
	}
}

func spellTopicID(id kadm.TopicID) string { return base64.RawURLEncoding.EncodeToString(id[:]) }

// restoreRecords takes one partition after another, so it ends a transaction in each partition separately.
// A transaction that the crash left open is left open, under its own transactional id.
func (f *fixture) restoreRecords(records []storedRecord) {
	f.Helper()
	clients := map[string]*kgo.Client{"": f.Client(kgo.RecordPartitioner(kgo.ManualPartitioner()))}
	begun := map[string]bool{}
	for i, stored := range records {
		id := stored.Producer
		if slices.ContainsFunc(records[i:], stored.isEndedBy) {
			id = "restore/" + id
		}
		if clients[id] == nil {
			clients[id] = f.Client(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.TransactionalID(id), kgo.TransactionTimeout(transactionTimeout))
		}
		if stored.End != "" {
			f.OK(clients[id].EndTransaction(f.Context(), stored.End == "commit"))
			begun[id] = false
			continue
		}
		if id != "" && !begun[id] {
			f.OK(clients[id].BeginTransaction())
			begun[id] = true
		}
		record := stored.record()
		f.OK(clients[id].ProduceSync(f.Context(), record).FirstErr())
		if record.Offset != stored.Offset {
			f.Fatalf("offset %d of %s/%d was restored at %d", stored.Offset, stored.Topic, stored.Partition, record.Offset)
		}
	}
}

func (r storedRecord) isEndedBy(later storedRecord) bool {
	return later.End != "" && later.Producer == r.Producer && later.Topic == r.Topic && later.Partition == r.Partition
}

func (r storedRecord) record() *kgo.Record {
	record := &kgo.Record{Topic: r.Topic, Partition: r.Partition, Timestamp: time.UnixMilli(r.Timestamp), Key: r.Key, Value: r.Value}
	for _, header := range r.Headers {
		record.Headers = append(record.Headers, kgo.RecordHeader{Key: string(header[0]), Value: header[1]})
	}
	return record
}
