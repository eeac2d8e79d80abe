//go:build torture

package torture

import (
	"math/rand/v2"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/oncehook/oncehook/test/harness"
)

// sessionTimeout is the gateway's in its groups. Its transaction timeout is shorter.
const sessionTimeout = 15 * time.Second

var processFaults = []fault{
	{"SIGKILL the gateway", killGateway},
	{"SIGTERM the gateway", terminateGateway},
	{"SIGSTOP the gateway briefly", freezeGateway(500*time.Millisecond, 4*time.Second)},
	{"SIGSTOP the gateway past its timeouts", freezeGateway(sessionTimeout+time.Second, sessionTimeout+3*time.Second)},
	{"SIGKILL a leader", killBroker((*run).someLeader)},
	{"SIGKILL a group coordinator", killBroker((*run).someGroupCoordinator)},
	{"SIGKILL a transaction coordinator", killBroker((*run).someTransactionCoordinator)},
	{"SIGSTOP a leader", freezeBroker((*run).someLeader)},
	{"SIGSTOP a group coordinator", freezeBroker((*run).someGroupCoordinator)},
	{"SIGSTOP a transaction coordinator", freezeBroker((*run).someTransactionCoordinator)},
}

// midTransaction strikes while the gateway awaits the answer to a step of a transaction, and reports whether it found one.
func (r *run) midTransaction(random *rand.Rand, strike func()) bool {
	answered, struck := make(chan struct{}), make(chan struct{})
	defer close(struck)
	key := pick(random, kmsg.AddPartitionsToTxn, kmsg.Produce, kmsg.TxnOffsetCommit, kmsg.EndTxn)
	r.injure(target{key: key}, 1, harness.Fault{Answered: func(kmsg.Response) { close(answered) }, HoldAnswer: struck})
	defer r.proxy.Apply(nil)
	found := within(stallLimit, answered)
	strike()
	return found
}

func killGateway(r *run, random *rand.Rand) bool {
	r.report.notePeak(r.gateway.PID())
	effective := r.midTransaction(random, r.gateway.Kill)
	time.Sleep(between(random, 0, time.Second))
	watch := r.startStopwatch()
	r.gateway.Launch()
	watch.measure("process start after SIGKILL", firstCommit, everySubscription, everyPartition)
	return effective
}

func terminateGateway(r *run, random *rand.Rand) bool {
	r.report.notePeak(r.gateway.PID())
	effective := r.midTransaction(random, func() { r.gateway.Signal(syscall.SIGTERM) })
	if err := r.gateway.Wait(); err != nil {
		r.Errorf("after SIGTERM the gateway ended with %v", err)
	}
	r.gateway.Launch()
	return effective
}

func freezeGateway(least, most time.Duration) func(*run, *rand.Rand) bool {
	return func(r *run, random *rand.Rand) bool {
		effective := r.midTransaction(random, func() { r.gateway.Signal(syscall.SIGSTOP) })
		time.Sleep(between(random, least, most))
		r.gateway.Signal(syscall.SIGCONT)
		return effective
	}
}

// A broker stays away until commits have resumed without it.
func killBroker(choose func(*run, *rand.Rand) int) func(*run, *rand.Rand) bool {
	return func(r *run, random *rand.Rand) bool {
		victim := choose(r, random)
		effective := r.midTransaction(random, func() { r.cluster.Kill(victim) })
		r.awaitNewLeaders(victim).measure("new leaders after a death", everySubscription, everyPartition, somePublish, everyInput)
		r.cluster.Start(victim)
		return effective
	}
}

func freezeBroker(choose func(*run, *rand.Rand) int) func(*run, *rand.Rand) bool {
	return func(r *run, random *rand.Rand) bool {
		victim := choose(r, random)
		effective := r.midTransaction(random, func() { r.cluster.Freeze(victim) })
		defer r.dialer.shun(strings.Split(r.Brokers, ",")[victim-1])()
		defer r.cluster.Thaw(victim)
		r.awaitNewLeaders(victim).measure("new leaders after a freeze", everySubscription, everyPartition, somePublish, everyInput)
		return effective
	}
}
