//go:build torture

package torture

import (
	"math/rand/v2"
	"slices"
	"time"
)

// fault is one kind of harm. Its inflict returns once the harm is over, and reports whether it took effect.
type fault struct {
	name    string
	inflict func(*run, *rand.Rand) bool
}

// clock is precise enough to find a moment in the logs.
const clock = "15:04:05.000"

// wireFaultsPerTurn follow each process fault, while a broker that it hit is still catching up.
const wireFaultsPerTurn = 2

// timePerRound is a bound on how long it takes to deal every kind once. It makes 30 minutes owe five of each.
const timePerRound = 6 * time.Minute

// dealFaults runs until the time is up or the history is wrong. Each process fault meets
// a whole cluster and flowing commits, so that the recovery measured is from it alone.
func (r *run) dealFaults() {
	schedule := rand.New(rand.NewPCG(r.seed, 0))
	processes, wires := deck{all: r.chosen(processFaults)}, deck{all: r.chosen(wireFaults)}
	for turn := 0; time.Since(r.report.began) < r.duration; turn++ {
		if len(r.verdict.Anomalies()) > 0 {
			return
		}
		from := &wires
		if len(wires.all) == 0 || (len(processes.all) > 0 && turn%(1+wireFaultsPerTurn) == 0) {
			from = &processes
			r.awaitWholeCluster()
			r.awaitProgress()
		}
		// With a source of its own, what a fault draws cannot change the ones after it.
		r.inflict(from.draw(schedule), rand.New(rand.NewPCG(schedule.Uint64(), 0)))
	}
	owed := int(r.duration / timePerRound)
	for _, kind := range r.chosen(processFaults, wireFaults) {
		dealt, effective := r.report.dealt.of(kind.name), r.report.effective.of(kind.name)
		if effective < max(owed, min(dealt, 1)) {
			r.Errorf("%s was dealt %d times in %s and took effect %d times", kind.name, dealt, r.duration, effective)
		}
	}
}

func (r *run) chosen(kinds ...[]fault) []fault {
	return slices.DeleteFunc(slices.Concat(kinds...), func(kind fault) bool { return !r.kinds.MatchString(kind.name) })
}

func (r *run) inflict(kind fault, random *rand.Rand) {
	began := time.Now()
	r.report.noteFault(kind.name)
	outcome := "no effect"
	if kind.inflict(r, random) {
		r.report.effective.add(kind.name)
		outcome = "over"
	}
	r.awaitProgress()
	r.Logf("%s %s: %s after %s", began.Format(clock), kind.name, outcome, time.Since(began).Round(100*time.Millisecond))
	time.Sleep(between(random, 0, 500*time.Millisecond))
}

// deck deals every kind once, shuffled, before any again.
type deck struct{ all, left []fault }

func (d *deck) draw(random *rand.Rand) fault {
	if len(d.left) == 0 {
		d.left = slices.Clone(d.all)
		random.Shuffle(len(d.left), func(i, j int) { d.left[i], d.left[j] = d.left[j], d.left[i] })
	}
	drawn := d.left[0]
	d.left = d.left[1:]
	return drawn
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(random.Int64N(int64(most-least)))
}
