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

	inLine   bool
	inFlight int
	alarm    alarm
	skip     *skip
	halt     error // a person must act
	stall    error // fetching fails for now
}

// loss is offsets that retention removed. It is counted with the commit that passes it, and so once.
type loss struct{ count, before int64 }

func (p *partition) uncommitted() bool { return p.window.Reach() != p.committed.Next }

// offsetAt is what to commit when the window is dealt with up to next.
func (p *partition) offsetAt(next int64) kafkatx.Offset {
	offset := p.committed
	offset.Next = next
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
	p.losses = slices.DeleteFunc(p.losses, func(l loss) bool { return l.before <= offset.Next })
	p.filterErrors = slices.DeleteFunc(p.filterErrors, func(f filterError) bool { return f.offset < offset.Next })
}
