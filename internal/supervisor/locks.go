package supervisor

import "sync"

// nameLocks lets changes to one name take turns, without a slow drain holding up the other names.
type nameLocks struct {
	mu   sync.Mutex
	held map[string]chan struct{}
}

func (l *nameLocks) lock(name string) (unlock func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for freed := l.held[name]; freed != nil; freed = l.held[name] {
		l.mu.Unlock()
		<-freed
		l.mu.Lock()
	}
	if l.held == nil {
		l.held = map[string]chan struct{}{}
	}
	freed := make(chan struct{})
	l.held[name] = freed
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.held, name)
		close(freed)
	}
}
