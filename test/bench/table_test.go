//go:build bench

package bench

import (
	"fmt"
	"strings"
	"time"
)

// tolerance is how far two builds' CPU per record may differ before it is pointed out.
const tolerance = 1.15

// printRow prints two labels, four figures and a note.
func printRow(cells ...any) {
	fmt.Println(strings.TrimRight(fmt.Sprintf("%-30v %-9v %10v %12v %14v %9v  %v", cells...), " "))
}

func printHeading(cells ...any) {
	fmt.Println()
	printRow(append(cells, "")...)
}

func (b *bench) printRate(r result, first bool) {
	if first {
		printHeading("workload", "system", "records/s", "of the limit", "CPU µs/record", "peak MiB")
	}
	b.eachRow(r, func(label, name string, s sample) {
		printRow(label, name, fmt.Sprintf("%.0f", s.perSecond), fmt.Sprintf("%.3f", s.share), micros(s.cpu), s.peakMiB, r.note(name))
	})
}

func (b *bench) printLatency(r result) {
	printHeading("input to output", "system", "p50 ms", "p99 ms", "CPU µs/record", "peak MiB")
	b.eachRow(r, func(label, name string, s sample) {
		if name == limit { // the benchmark itself makes half of its calls
			printRow(label, name, millis(s.p50), millis(s.p99), "-", "-", "")
			return
		}
		printRow(label, name, millis(s.p50), millis(s.p99), micros(s.cpu), s.peakMiB, r.note(name))
	})
}

func (b *bench) eachRow(r result, row func(label, name string, s sample)) {
	row(r.name, limit, r.of[limit])
	for _, s := range b.builds {
		row("", s.name, r.of[s.name])
	}
	if s, ok := r.of[baseline]; ok {
		row("", baseline, s)
	}
}

func (b *bench) printLegend() {
	fmt.Println("\nlimit:    the same HTTP calls with no Kafka")
	if b.baseline {
		fmt.Println("baseline: on sarama, a transaction per delivery and a producer per partition, so one request in flight")
		fmt.Println("          for each; a transaction per REST publish and a producer per caller; measured once")
	}
	fmt.Printf("%d partitions, records of about %d bytes. Medians of the rounds, but the highest peak.\n", partitions, recordSize)
	fmt.Println("Every committed input had exactly one output.")
}

func (r result) note(name string) string {
	if name == limit || name == gateway || name == baseline {
		return r.of[name].warning()
	}
	ratio := r.of[name].cpu.Seconds() / r.of[gateway].cpu.Seconds()
	note := fmt.Sprintf("%.2f× the gateway's CPU", ratio)
	switch {
	case 1/ratio > tolerance:
		note += fmt.Sprintf(" !! REGRESSION: the gateway takes %.0f%% more", (1/ratio-1)*100)
	case ratio > tolerance:
		note += fmt.Sprintf(" !! %s takes %.0f%% more", name, (ratio-1)*100)
	}
	return note + " " + r.of[name].warning()
}

func (s sample) warning() string {
	if s.short {
		return "!! cut short by the backlog's end: raise BACKLOG"
	}
	return ""
}

func micros(d time.Duration) string { return fmt.Sprintf("%.1f", d.Seconds()*1e6) }
func millis(d time.Duration) string { return fmt.Sprintf("%.1f", d.Seconds()*1e3) }
