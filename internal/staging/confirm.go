package staging

import "cmp"

// How many successful deliveries in a row must have repeats before the repeats commit.
const (
	runsAtFirst = 5
	// runsWhenMeant is enough while the last confirmation found repeats that were meant, and no retry.
	runsWhenMeant = 3
	// runsAfterRetry holds while the last confirmation found a retry: one bad server behind a proxy may double every other delivery.
	runsAfterRetry = 20
)

// Verdict is what to do with the outputs of a successful attempt.
type Verdict uint8

// The verdicts.
const (
	Commit           Verdict = iota
	CommitAfterRetry         // an earlier attempt had more outputs, and was discarded
	DeliverAgain             // discard them, and see whether the repeats recur under a new token
)

// Confirmation is the successful attempts at one delivery that were discarded for their repeats.
type Confirmation struct {
	runs         int
	fewest, most int // records that they staged
}

// Begun reports whether any attempt was discarded.
func (c *Confirmation) Begun() bool { return c.runs > 0 }

// Habit is what confirmations have shown about a handler. The zero value knows nothing.
type Habit struct {
	runsNeeded      int
	outputsPerInput float64 // the most that were confirmed; up to this, similar records are taken as meant
}

// Judge takes a successful attempt that made so many outputs of so many inputs. A retry only adds outputs,
// so repeats commit from a run that has no more outputs than any run before it. The runs are bounded, for a
// handler that publishes more each time.
func (h *Habit) Judge(c *Confirmation, repeats Repeats, inputs, outputs int) Verdict {
	perInput := float64(outputs) / float64(inputs)
	if repeats == ExactRepeats || (repeats == SimilarRepeats && perInput > h.outputsPerInput) {
		if c.runs++; c.runs == 1 || outputs < c.fewest {
			c.fewest = outputs
		}
		c.most = max(c.most, outputs)
		needed := cmp.Or(h.runsNeeded, runsAtFirst)
		if c.runs < needed || (outputs > c.fewest && c.runs < 2*needed) {
			return DeliverAgain
		}
		h.runsNeeded, h.outputsPerInput = runsWhenMeant, max(h.outputsPerInput, perInput)
	}
	retried := c.most > outputs
	if *c = (Confirmation{}); retried {
		h.runsNeeded = runsAfterRetry
		return CommitAfterRetry
	}
	return Commit
}
