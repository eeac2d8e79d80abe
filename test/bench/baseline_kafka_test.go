//go:build bench

package bench

import (
	"strings"
	"time"

	"github.com/IBM/sarama"

	"github.com/oncehook/oncehook/test/harness"
)

// producer is one of the baseline's transactional producers, on a client of its own.
type producer struct{ sarama.AsyncProducer }

func newProducer(brokers, transactionalID string) *producer {
	p, err := sarama.NewAsyncProducer(strings.Split(brokers, ","), producerConfig(transactionalID))
	must(err)
	return &producer{p}
}

// write sends records together, and returns once the broker has them all.
func (p *producer) write(records []harness.Output) {
	for sent, acknowledged := 0, 0; acknowledged < len(records); {
		var input chan<- *sarama.ProducerMessage
		var next *sarama.ProducerMessage
		if sent < len(records) {
			record := records[sent]
			input = p.Input()
			next = &sarama.ProducerMessage{Topic: record.Topic, Key: sarama.StringEncoder(*record.Key), Value: sarama.ByteEncoder(record.Value)}
		}
		select {
		case input <- next:
			sent++
		case <-p.Successes():
			acknowledged++
		case err := <-p.Errors():
			must(err)
		}
	}
}

func producerConfig(transactionalID string) *sarama.Config {
	config := clientConfig()
	config.Net.MaxOpenRequests = 1
	p := &config.Producer
	p.Idempotent, p.RequiredAcks, p.Return.Successes = true, sarama.WaitForAll, true
	p.Partitioner = sarama.NewMurmur2Partitioner
	p.Retry.Max, p.Retry.BackoffFunc = 50, backoff
	p.Transaction.ID = transactionalID
	p.Transaction.Retry.Max, p.Transaction.Retry.BackoffFunc = 100, backoff
	return config
}

// backoff starts short, because a transaction often begins before the broker has finished the last.
// sarama's own 100 ms would make the baseline a straw man.
func backoff(retries, _ int) time.Duration {
	return min(time.Millisecond<<min(retries/2, 8), 200*time.Millisecond)
}

func consumerConfig() *sarama.Config {
	config := clientConfig()
	config.ChannelBufferSize = 1024 // a full batch is always waiting
	c := &config.Consumer
	c.IsolationLevel = sarama.ReadCommitted
	c.Offsets.Initial, c.Offsets.AutoCommit.Enable = sarama.OffsetOldest, false
	c.MaxWaitTime, c.MaxProcessingTime, c.Retry.Backoff = time.Second, 10*time.Second, 100*time.Millisecond
	return config
}

func clientConfig() *sarama.Config {
	config := sarama.NewConfig()
	config.Version = sarama.V4_0_0_0
	config.Metadata.Full, config.Metadata.AllowAutoTopicCreation = false, false
	return config
}
