package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/oncehook/oncehook/test/harness"
)

func TestStatusFollowsARecordFromRetryingToBlockedToRunning(t *testing.T) {
	g, in, _ := pipeline(t, 1)
	g.Produce(harness.Numbered(in, 0, 5, 1)...)
	secondAttempt := make(chan struct{})
	var mended atomic.Bool
	name := g.Subscribe(in, g.App(func(d *harness.Delivery) int {
		if d.N() != 2 || mended.Load() {
			return 200
		}
		if d.Attempt == 2 {
			d.Hold(secondAttempt)
		}
		return 500
	}), M{"retry": harness.Quickly(3)})

	g.Contains("the reason while retrying", g.AwaitStatus(name, "state", "retrying").Get("reason"), "500")
	close(secondAttempt)
	g.AwaitStatus(name, "lag", "3")
	blocked := g.AwaitStatus(name, "state", "blocked")
	for field, want := range map[string]any{"topic": in, "partition": 0, "committed": 2, "end": 5, "lag": 3, "blocked_on.offset": 2} {
		g.Equal(field, blocked.Get("partitions.0."+field), want)
	}
	g.Contains("the error", blocked.Get("partitions.0.blocked_on.error"), "500")
	if attempts, _ := strconv.Atoi(blocked.Get("partitions.0.blocked_on.attempts")); attempts < 3 {
		t.Errorf("blocked before max_attempts: %s", blocked)
	}

	mended.Store(true)
	idle := g.AwaitStatus(name, "lag", "0")
	g.Equal("state", idle.Get("state"), "running")
	g.Equal("blocked on", idle.Get("partitions.0.blocked_on"), nil)
	g.Equal("the old reason lingers", strings.Contains(idle.Get("reason"), "500"), false)
}

func TestUnavailableWebhookIsBackingOffAndNeverBlocked(t *testing.T) {
	g, in, _ := pipeline(t, 1)
	g.Produce(harness.Numbered(in, 0, 1, 1)...)
	app := newInbox(g.Rig, func(*harness.Delivery) int { return 401 })
	name := g.Subscribe(in, app.URL, M{"retry": harness.Quickly(2)})
	app.await(5)
	status := g.Status(name)
	g.Equal("state", status.Get("state"), "backing_off")
	g.Contains("the reason", status.Get("reason"), "401")
}

func TestStatusListsEveryPartitionEvenBeforeItsFirstRecord(t *testing.T) {
	g, in, _ := pipeline(t, 3)
	g.ProduceTo(1, harness.Numbered(in, 0, 4, 1)...)
	name := g.Subscribe(in, g.App(acknowledge), M{"start": "latest"})
	status := g.AwaitStatus(name, "state", "running")
	g.Equal("lag", status.Get("lag"), 0)
	g.Equal("lost", status.Get("lost"), 0)
	for partition, end := range []int{0, 4, 0} {
		field := func(name string) string { return status.Get(fmt.Sprintf("partitions.%d.%s", partition, name)) }
		g.Equal("partition, committed, end and lag",
			[]string{field("partition"), field("committed"), field("end"), field("lag")}, []int{partition, end, end, 0})
	}
}

func TestLagIsTheWholeBacklogFromTheMomentOfCreation(t *testing.T) {
	g, in, _ := pipeline(t, 2)
	g.Produce(harness.Numbered(in, 0, 5, 5)...)
	name := g.Subscribe(in, g.App(hang), nil)
	g.Equal("lag", g.Status(name).Get("lag"), 5)
}
