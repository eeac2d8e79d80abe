//go:build bench

package bench

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/oncehook/oncehook/test/harness"
)

const kafkaScript = "../kafka.sh"

// brokers is the cluster that $BROKERS names, or else one broker that ends with the test.
// A harness.Cluster will not do: its JVM is set to start soon, not to run fast.
func brokers(t *testing.T) string {
	t.Helper()
	if os.Getenv("BROKERS") != "" {
		return harness.New(t).Brokers
	}
	dir := t.TempDir()
	env := append(os.Environ(), "TMPDIR="+dir, "KAFKA_PORT="+cmp.Or(os.Getenv("KAFKA_PORT"), "28092"))

	// The reaper acts when its input closes, which it does even where no cleanup runs, as on Ctrl-C.
	reaper := exec.Command("bash", "-c", `read -r; "$0" down`, kafkaScript)
	reaper.Env, reaper.SysProcAttr = env, &syscall.SysProcAttr{Setpgid: true}
	input, err := reaper.StdinPipe()
	if err == nil {
		err = reaper.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := errors.Join(input.Close(), reaper.Wait()); err != nil {
			t.Errorf("take down the broker in %s: %v", dir, err)
		}
	})

	var complaints strings.Builder
	up := exec.Command(kafkaScript, "up")
	up.Env, up.Stderr = env, &complaints
	address, err := up.Output()
	if err != nil {
		t.Fatalf("start Kafka: %v\n%s", err, &complaints)
	}
	return strings.TrimSpace(string(address))
}

// warmBroker has the broker's JVM compile its transaction code: a cold one adds tens of milliseconds
// to a commit. The baseline does it, since it makes the most transactions.
func (b *bench) warmBroker(r *harness.Rig) {
	in := fill(r, input{records: b.backlog / 30, partitions: partitions, size: recordSize})
	g := b.start(r, system{name: baseline})
	copied := oneRecord.subscribe(g, in)
	copied.awaitFirstCommit()
	time.Sleep(2 * b.measured)
	stop(g)
	copied.check()
}
