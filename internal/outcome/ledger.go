// Package outcome commits records at most once where there is no input offset to ask: under an idempotency key,
// or as a transaction that an app opened. Both follow one protocol:
//
//  1. The records are written to Kafka with a marker, in one open transaction.
//  2. The marker's position is stored with a claim to the key or transaction, unless another marker holds that.
//     If this fails, or may have, the Kafka transaction is never committed.
//  3. The Kafka transaction is committed.
//  4. The marker is settled in the store: by its writer, or by anyone who reads it back from Kafka.
//
// So records commit only under a stored claim, and a claim is freed only by seeing its own marker aborted.
package outcome

import (
	"cmp"
	"context"
	"hash/fnv"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/oncehook/oncehook/internal/marker"
	"github.com/oncehook/oncehook/internal/store"
	"github.com/oncehook/oncehook/internal/subscription"
	"github.com/oncehook/oncehook/internal/topic"
	"github.com/oncehook/oncehook/kafkatx"
)

// flushAfter is how long the news of a commit waits for a next write to ride with.
const flushAfter = 50 * time.Millisecond

// Ledger is the markers: where they go, and what became of them. It is a publish.Ledger.
type Ledger struct {
	cluster *kafkatx.Cluster
	store   *store.Store
	topic   string
	spread  uint32 // picks this node's partition, as a dead node's open marker holds up those behind it

	asking  singleflight.Group
	flush   *time.Timer
	stop    context.CancelFunc
	running sync.WaitGroup

	mu sync.Mutex
	// unsettled is the markers that committed here and that the store still has as pending, and whether each
	// claimed only keys. It is small, as every write that could add to it takes those with it.
	unsettled map[marker.Nonce]bool
}

// OpenLedger starts a ledger. It does not touch the marker topic until it is used.
func OpenLedger(cluster *kafkatx.Cluster, store *store.Store, prefix, nodeID string) *Ledger {
	hash := fnv.New32a()
	hash.Write([]byte(nodeID))
	ctx, stop := context.WithCancel(context.Background())
	l := &Ledger{
		cluster: cluster, store: store, topic: topic.Markers(prefix), spread: hash.Sum32(),
		flush: time.NewTimer(flushAfter), stop: stop, unsettled: map[marker.Nonce]bool{},
	}
	l.running.Go(func() {
		for ctx.Err() == nil {
			select {
			case <-l.flush.C:
				l.settleOwn(ctx)
			case <-ctx.Done():
			}
		}
	})
	return l
}

// Close follows the publisher's. What it cannot settle, a sweeper will.
func (l *Ledger) Close(ctx context.Context) {
	l.stop()
	l.running.Wait()
	l.settleOwn(ctx)
}

// Write is step 2.
func (l *Ledger) Write(ctx context.Context, m marker.Marker, claims []marker.Claim) error {
	var riders []marker.Nonce
	for nonce, onlyKeys := range l.own() {
		if onlyKeys {
			riders = append(riders, nonce)
		}
	}
	written := make(chan error, 1)
	l.running.Go(func() { written <- l.store.WriteMarker(ctx, m, claims, riders) }) // a stuck disk heeds no context
	select {
	case err := <-written:
		if err == nil {
			l.forget(riders...)
		}
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Committed begins step 4, which no caller waits for.
func (l *Ledger) Committed(nonce marker.Nonce, claims []marker.Claim) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unsettled[nonce] = !slices.ContainsFunc(claims, func(c marker.Claim) bool { return c.Transaction != "" })
	l.flush.Reset(flushAfter)
}

func (l *Ledger) settleOwn(ctx context.Context) {
	for nonce := range l.own() {
		if l.settle(ctx, nonce, marker.Committed) != nil {
			l.flush.Reset(sweepInterval)
			return
		}
	}
}

// resolve is step 4 for any replica. With an error the verdict still holds, but the store may not have it.
func (l *Ledger) resolve(ctx context.Context, m marker.Marker) (marker.Verdict, error) {
	shared, err, _ := l.asking.Do(string(m.Nonce[:]), func() (any, error) {
		verdict := marker.Committed
		if !l.committedHere(m.Nonce) {
			var err error
			if verdict, err = l.judge(ctx, m); err != nil || verdict == marker.Pending {
				return marker.Pending, err
			}
		}
		return verdict, l.settle(ctx, m.Nonce, verdict)
	})
	verdict, _ := shared.(marker.Verdict)
	return verdict, err
}

// judge does not call a marker lost on a cluster that has not been adopted: its own cluster may still have the answer.
func (l *Ledger) judge(ctx context.Context, m marker.Marker) (marker.Verdict, error) {
	verdict, err := l.cluster.Judge(ctx, m)
	if verdict != marker.Lost {
		return verdict, err
	}
	stored, err := l.store.ClusterID(ctx)
	if err != nil {
		return marker.Pending, err
	}
	if connected, err := l.cluster.ID(ctx); err != nil || connected != stored {
		return marker.Pending, cmp.Or(err, subscription.OtherCluster(stored, connected))
	}
	return marker.Lost, nil
}

func (l *Ledger) settle(ctx context.Context, nonce marker.Nonce, verdict marker.Verdict) error {
	err := l.store.SettleMarker(ctx, nonce, verdict)
	if err == nil && verdict == marker.Committed {
		l.forget(nonce)
	}
	return err
}

func (l *Ledger) own() map[marker.Nonce]bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.unsettled)
}

func (l *Ledger) committedHere(nonce marker.Nonce) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, found := l.unsettled[nonce]
	return found
}

func (l *Ledger) forget(nonces ...marker.Nonce) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, nonce := range nonces {
		delete(l.unsettled, nonce)
	}
}
