package staging

import "sync"

// What may wait in memory for a commit.
const (
	AttemptBytes      = 32 << 20
	SubscriptionBytes = 64 << 20  // the publishes without a token have as much, apart
	ProcessBytes      = 256 << 20 // of all subscriptions
)

// Budget bounds the bytes held in memory for commits to come. It may draw on a wider one.
type Budget struct {
	parent  *Budget
	limit   int
	reserve int

	mu   sync.Mutex
	used int
}

// NewBudget makes a budget of limit bytes, and reserve more that only a window's head may use:
// without them, finished followers could fill memory and starve the record they wait for.
func NewBudget(parent *Budget, limit, reserve int) *Budget {
	return &Budget{parent: parent, limit: limit, reserve: reserve}
}

// Take claims bytes from this budget and every wider one, or from none.
func (b *Budget) Take(bytes int, head bool) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	limit := b.limit
	if head {
		limit += b.reserve
	}
	if b.used+bytes > limit || (b.parent != nil && !b.parent.Take(bytes, head)) {
		return false
	}
	b.used += bytes
	return true
}

// Release gives back what Take claimed.
func (b *Budget) Release(bytes int) {
	for ; b != nil && bytes > 0; b = b.parent {
		b.mu.Lock()
		b.used -= bytes
		b.mu.Unlock()
	}
}

// Used is what is claimed now.
func (b *Budget) Used() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used
}
