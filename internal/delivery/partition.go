package delivery

import (
	"slices"

	"github.com/oncehook/oncehook/internal/window"
	"github.com/oncehook/oncehook/kafkatx"
)

const noOffset = -1

// partition is one window and its place in Kafka.
type partition struct {
	session   *session
	committed kafkatx.Offset // Next is noOffset until Kafka holds one with this topic id and epoch
	stream    string         // sets its deliveries' ids apart from all others
	window    *window.Window

	fetched, end int64
	losses       []loss
	filterErrors []filterError

	leaderEpochs []kafkatx.LeaderEpoch // those that begin in the window
	truncation   *kafkatx.Fetched      // where to go back to, once the window is empty
	truncations  int64

	inLine   bool
	inFlight int
	alarm    alarm
	skip     *skip
	halt     error // a person must act
	stall    error // fetching fails for now
}

// loss is offsets that retention removed. It is counted with the commit that passes it, and so once.
type loss struct{ count, before int64 }

func (p *partition) uncommitted() bool { return p.worthCommitting(p.window.Reach()) }

// worthCommitting can be true for the committed offset too: if it was reached again after a truncation,
// or if it is stored without the leader epoch that is now known.
func (p *partition) worthCommitting(next int64) bool {
	return next != p.committed.Next || p.truncations != p.committed.Truncations ||
		(next > 0 && !p.committed.LeaderEpoch.Known && p.offsetAt(next).LeaderEpoch.Known)
}

// offsetAt is what to commit when the window is dealt with up to next.
func (p *partition) offsetAt(next int64) kafkatx.Offset {
	offset := p.committed
	offset.Next, offset.Truncations = next, p.truncations
	for _, epoch := range p.leaderEpochs {
		if epoch.Since <= next {
			offset.LeaderEpoch = epoch
		}
	}
	for _, loss := range p.losses {
		if loss.before <= next {
			offset.Lost += loss.count
		}
	}
	return offset
}

// advance forgets all that an offset has left behind.
func (p *partition) advance(offset kafkatx.Offset) {
	p.committed = offset
	if at := slices.Index(p.leaderEpochs, offset.LeaderEpoch); at >= 0 {
		p.leaderEpochs = p.leaderEpochs[at+1:]
	}
	p.losses = slices.DeleteFunc(p.losses, func(l loss) bool { return l.before <= offset.Next })
	p.filterErrors = slices.DeleteFunc(p.filterErrors, func(f filterError) bool { return f.offset < offset.Next })
}
