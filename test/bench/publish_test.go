//go:build bench

package bench

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/oncehook/oncehook/test/harness"
)

const callers = 64

// publish measures callers that each wait for their one record to commit, then checks the topic.
func (b *bench) publish(r *harness.Rig, s system) sample {
	g, topic := b.start(r, s), r.Topic(partitions)
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	calls, ctx := errgroup.WithContext(ctx)
	var sent, accepted atomic.Int64
	for i := range callers {
		// Only the number changes, so that the callers take little of the CPU.
		_, rest, _ := bytes.Cut(value(i, recordSize), []byte(","))
		head, tail := fmt.Sprintf(`{"records":[{"topic":%q,"key":"k%d","value":{"n":`, topic, i), ","+string(rest)+"}]}"
		calls.Go(func() error {
			for ctx.Err() == nil {
				body := head + strconv.FormatInt(sent.Add(1)-1, 10) + tail
				if reply := harness.Send(http.MethodPost, g.URL+"/v1/records", body); reply.Status/100 != 2 {
					return fmt.Errorf("a publish got %s", reply)
				}
				accepted.Add(1)
			}
			return nil
		})
	}
	got := b.measure(g, b.warmUp, func() (int64, bool) {
		if ctx.Err() != nil {
			r.OK(calls.Wait())
		}
		return accepted.Load(), false
	})
	cancel()
	r.OK(calls.Wait())
	if s.name != limit {
		stop(g)
		l := newLedger(int(accepted.Load()))
		l.oweAll()
		audit(r, topic, l)
	}
	return got
}
