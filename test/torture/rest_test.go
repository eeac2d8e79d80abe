//go:build torture

package torture

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/oncehook/oncehook/test/harness"
)

const (
	publisherCount = 6
	publisherPause = time.Second // at most, between one's publishes
	badPublishOdds = 20
)

var restTopics = []string{"rest.a", "rest.b"}

// publishers are apps that publish without a token, to both of restTopics at once.
type publishers struct {
	*run

	history  *Publishes
	lastRead atomic.Uint64 // the highest id seen committed
}

type publishedValue struct {
	Publish uint64 `json:"publish"`
	Index   int    `json:"index"`
}

func newPublishers(r *run) *publishers {
	p := &publishers{run: r, history: NewPublishes(&r.verdict)}
	for _, topic := range restTopics {
		follow(r.reader, topic, func(record *kgo.Record, value publishedValue) {
			p.history.Seen(value.Publish, value.Index, Position{record.Topic, record.Partition, record.Offset})
			raise(&p.lastRead, value.Publish)
			r.report.noteCommit("publishes")
		})
	}
	return p
}

func (p *publishers) keepPublishing(ctx context.Context) {
	var running sync.WaitGroup
	for i := range uint64(publisherCount) {
		random := rand.New(rand.NewPCG(i, p.seed))
		running.Go(func() {
			for pause(ctx, between(random, 0, publisherPause)) {
				p.publish(random)
			}
		})
	}
	running.Wait()
}

func (p *publishers) publish(random *rand.Rand) {
	records := make([]harness.M, len(restTopics)+random.IntN(5))
	id := p.history.Begin(len(records))
	for i := range records {
		records[i] = harness.M{"topic": restTopics[i%len(restTopics)], "key": fmt.Sprint(random.IntN(100)), "value": publishedValue{id, i}}
	}
	switch last := records[len(records)-1]; random.IntN(2 * badPublishOdds) {
	case 0:
		last["topic"] = "no-such-topic"
	case 1:
		last["partition"] = partitions
	}
	reply := p.gateway.Call(http.MethodPost, "/v1/records", harness.Records(records...))
	var answer struct {
		Records []Position `json:"records"`
	}
	if reply.Status == http.StatusOK && len(reply.Body) == 0 {
		reply.Status = 0 // the gateway died between the head and the body
	} else if reply.Status == http.StatusOK {
		if err := json.Unmarshal(reply.Body, &answer); err != nil {
			p.Errorf("publish %d was answered %s: %v", id, reply, err)
		}
	}
	p.history.Answered(id, reply.Status, answer.Records)
	if reply.Status == 0 {
		p.report.answers.add("none")
	} else {
		p.report.answers.add(strconv.Itoa(reply.Status))
	}
}
