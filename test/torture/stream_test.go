package torture

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// Attempts 1 to 8 succeeded in these histories.
const failedAttempt = 9

func single(offset int64, attempt uint64) []Output { return batch(attempt, offset) }

func batch(attempt uint64, offsets ...int64) []Output {
	outputs := make([]Output, len(offsets))
	for i, offset := range offsets {
		outputs[i] = Output{Offset: offset, ID: uint64(100 + offset), Attempt: attempt, Index: i, Of: len(offsets)}
	}
	return outputs
}

// judgeStream tells a Stream of inputs at offsets 0, 1 and 4 and of two topics' outputs, interleaved by seed.
func judgeStream(seed uint64, left, right []Output) *Verdict {
	attempts, verdict := new(Attempts), new(Verdict)
	for attempts.Begin() < failedAttempt {
		attempts.Succeed(attempts.Last())
	}
	stream := NewStream("in/0", []string{"left", "right"}, attempts, verdict)
	inputs, outputs := []int64{0, 1, 4}, [][]Output{left, right}
	for random := rand.New(rand.NewPCG(seed, 0)); len(inputs)+len(outputs[0])+len(outputs[1]) > 0; {
		if log := random.IntN(3); log == 2 && len(inputs) > 0 {
			stream.Input(Input{Offset: inputs[0], ID: uint64(100 + inputs[0])})
			inputs = inputs[1:]
		} else if log < 2 && len(outputs[log]) > 0 {
			stream.Output(log, outputs[log][0])
			outputs[log] = outputs[log][1:]
		}
	}
	stream.Finish()
	return verdict
}

func TestStreamNamesWhatIsWrongWithAHistory(t *testing.T) {
	join := slices.Concat[[]Output]
	sound := join(single(0, 1), single(1, 2), single(4, 3))
	for name, history := range map[string]struct {
		left, right []Output // right is as left if nil
		want        []Anomaly
	}{
		"singles":                     {left: sound},
		"a batch across a gap":        {left: join(single(0, 5), batch(2, 1, 4))},
		"the middle lost":             {left: join(single(0, 1), single(4, 3)), want: []Anomaly{Lost}},
		"the last lost":               {left: sound[:2], want: []Anomaly{Lost}},
		"everything lost":             {want: []Anomaly{Lost}},
		"lost from one topic":         {left: sound, right: sound[1:], want: []Anomaly{Lost}},
		"delivered twice":             {left: join(single(0, 4), sound), want: []Anomaly{Repeated}},
		"the last written twice":      {left: sound, right: join(sound, sound[2:]), want: []Anomaly{Repeated}},
		"out of order":                {left: join(single(1, 2), single(0, 1), single(4, 3)), want: []Anomaly{Lost, Repeated}},
		"topics from two attempts":    {left: sound, right: join(single(0, 4), sound[1:]), want: []Anomaly{Torn}},
		"a batch without its end":     {left: join(batch(1, 0, 1)[:1], sound[1:]), want: []Anomaly{Torn}},
		"a batch without its start":   {left: join(sound[:1], batch(4, 0, 1, 4)[1:]), want: []Anomaly{Torn}},
		"the last batch cut short":    {left: batch(1, 0, 1, 4, 5)[:3], want: []Anomaly{Torn}},
		"a failed attempt as well":    {left: join(single(0, failedAttempt), sound), want: []Anomaly{FromFailure}},
		"a failed attempt instead":    {left: join(single(0, failedAttempt), sound[1:]), want: []Anomaly{Lost, FromFailure}},
		"an aborted input":            {left: join(sound[:2], single(2, 4), sound[2:]), want: []Anomaly{FromNowhere}},
		"an aborted input at the end": {left: join(sound, single(6, 4)), want: []Anomaly{FromNowhere}},
		"another input's value":       {left: join([]Output{{ID: 7, Attempt: 1, Of: 1}}, sound[1:]), want: []Anomaly{FromNowhere}},
	} {
		t.Run(name, func(t *testing.T) {
			if history.right == nil {
				history.right = history.left
			}
			slices.Sort(history.want)
			for seed := range uint64(50) {
				if verdict := judgeStream(seed, history.left, history.right); !slices.Equal(verdict.Anomalies(), history.want) {
					t.Fatalf("seed %d: want %q, got:\n%s", seed, history.want, verdict)
				}
			}
		})
	}
}

func TestStreamForgetsWhatItHasJudged(t *testing.T) {
	attempts, verdict := new(Attempts), new(Verdict)
	stream := NewStream("in/0", []string{"out"}, attempts, verdict)
	for offset := range int64(1000) {
		attempts.Succeed(attempts.Begin())
		stream.Input(Input{Offset: offset, ID: uint64(100 + offset)})
		stream.Output(0, single(offset, attempts.Last())[0])
	}
	if kept := len(stream.inputs) + len(stream.outputs[0]); kept != 0 || stream.Judged() != 1000 || len(verdict.Anomalies()) > 0 {
		t.Errorf("judged %d of 1000 and kept %d: %s", stream.Judged(), kept, verdict)
	}
}

func TestVerdictCountsEveryAdriftOffsetAndShowsAFew(t *testing.T) {
	verdict := new(Verdict)
	for committed := range int64(21) {
		verdict.FinalOffset("in/0", committed, 10)
	}
	lines := strings.Split(verdict.String(), "\n")
	if want := string(OffsetAdrift) + ": 20"; lines[0] != want || len(lines) != 1+examplesKept {
		t.Errorf("want %q and %d examples, got:\n%s", want, examplesKept, verdict)
	}
}
