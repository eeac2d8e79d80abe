package window

import "github.com/oncehook/oncehook/internal/subscription"

// keyOrder chains the unfinished entries that share a key, each behind the one before.
// Ordering by partition is one key for all.
type keyOrder struct {
	ordering subscription.Ordering
	last     map[string]*Entry
}

func (o *keyOrder) keys(e *Entry) func(yield func([]byte) bool) {
	return func(yield func([]byte) bool) {
		switch o.ordering {
		case subscription.ByPartition:
			yield(nil)
		case subscription.ByKey:
			for i := range e.Records {
				if key := e.Records[i].Key; key != nil && !yield(key) {
					return
				}
			}
		case subscription.Unordered:
		}
	}
}

// enter puts an entry behind all that came before it.
func (o *keyOrder) enter(e *Entry) {
	for key := range o.keys(e) {
		ahead := o.last[string(key)]
		if ahead == e {
			continue
		}
		if ahead != nil {
			ahead.dependents = append(ahead.dependents, e)
			e.blockers++
		}
		o.last[string(key)] = e
	}
}

// leave takes a finished entry out, and returns those behind it, once for each key that they share.
func (o *keyOrder) leave(e *Entry) []*Entry {
	for key := range o.keys(e) {
		if o.last[string(key)] == e {
			delete(o.last, string(key))
		}
	}
	dependents := e.dependents
	e.dependents = nil
	return dependents
}
