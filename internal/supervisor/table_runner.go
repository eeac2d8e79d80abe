package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/oncehook/oncehook/internal/delivery"
	"github.com/oncehook/oncehook/internal/problem"
	"github.com/oncehook/oncehook/internal/record"
	"github.com/oncehook/oncehook/internal/staging"
	"github.com/oncehook/oncehook/internal/store"
	"github.com/oncehook/oncehook/internal/subscription"
	"github.com/oncehook/oncehook/internal/table"
)

// tableRunner is one stamp of a table at work: the engine that dead-letters its bad rows. The copy can outlive it.
type tableRunner struct {
	table    table.Table
	stamp    int64
	engine   *delivery.Engine
	revision atomic.Int64
}

func (r *tableRunner) applied() int64              { return r.revision.Load() }
func (r *tableRunner) report() subscription.Report { return r.engine.Report() }
func (r *tableRunner) stop()                       { r.engine.Stop() }

func (t *Tables) applyLocked(ctx context.Context, name string) error {
	stored, err := t.of.Store.LoadTable(ctx, name)
	gone := problem.Is(err, problem.TableNotFound)
	if err != nil && !gone {
		return err
	}
	old := t.runner(name)
	if old != nil && old.table.ID != stored.ID {
		t.of.Copies.Drop(name)
		t.dismiss(name)
		t.of.Metrics.ForgetTable(name)
		old = nil
	}
	switch {
	case gone:
	case old == nil || old.stamp != stored.Stamp:
		return t.replace(old, stored)
	default:
		old.engine.Learn(stored.Origins)
		old.revision.Store(stored.Revision)
	}
	return nil
}

func (t *Tables) replace(old *tableRunner, stored store.TableSnapshot) error {
	check, err := table.NewCheck(stored.Check)
	if err != nil {
		return fmt.Errorf("the check of table %q: %w", stored.Name, err)
	}
	loaded := t.of.Copies.Load(stored.Table, check)
	if old != nil {
		if old.stop(); old.table.Reading == stored.Reading {
			stored.Origins = append(old.engine.Origins([]string{stored.Topic}), stored.Origins...)
		}
	}
	next, checks := &tableRunner{table: stored.Table, stamp: stored.Stamp}, checker{check, t.of.Store}
	next.revision.Store(stored.Revision)
	t.enter(stored.Name, next, func() {
		next.engine = delivery.Start(t.of.Shared, delivery.Config{
			Subscription: t.asSubscription(stored.Table), OfTable: true, Stamp: stored.Stamp, ClusterID: stored.ClusterID, Origins: stored.Origins,
			After:  loaded, // deliveries wait for the copy, and none for the letters
			Filter: checks, Handler: checks, Ledger: checks,
			Budget:  staging.NewBudget(t.of.Budget, staging.SubscriptionBytes, staging.AttemptBytes),
			Journal: delivery.NewJournal(t.of.Metrics.Table(stored.Name)),
		})
	})
	return nil
}

// asSubscription is the terms on which a table's bad rows go to its checker. The backoff is for a letter that cannot be written.
func (t *Tables) asSubscription(of table.Table) subscription.Subscription {
	return subscription.Subscription{ID: of.ID, Spec: subscription.Spec{
		Name: of.Name, Topics: []string{of.Topic}, Group: table.Group(t.of.Prefix, of.Name),
		Isolation: subscription.ReadCommitted, Ordering: subscription.ByPartition, Concurrency: 8,
		Batch:      subscription.Batch{MaxRecords: 1},
		Retry:      subscription.Retry{MaxAttempts: 1, InitialBackoff: 200 * time.Millisecond, MaxBackoff: 5 * time.Second},
		DeadLetter: &subscription.DeadLetter{Topic: of.DeadLetter},
	}}
}

var errUnsteady = errors.New("the check is false or fails only at times, as one may that depends on the order of a map")

// checker stands where a subscription has its filter, its webhook and its ledger: good rows are passed over, and the rest rejected.
type checker struct {
	check table.Check
	store *store.Store
}

func (c checker) Match(r *record.Record) (bool, error) { return c.check.Fault(r) != nil, nil }

func (c checker) Handle(_ context.Context, d delivery.Delivery) delivery.Answer {
	return delivery.Answer{Class: subscription.Rejected, Unsent: true, Err: cmp.Or(c.check.Fault(&d.Records[0]), errUnsteady)}
}

func (checker) Size(*record.Record) int              { return 0 }
func (checker) Overhead() int                        { return 0 }
func (checker) Waiting() (subscription.State, error) { return "", nil }

func (c checker) MarkCommitted(ctx context.Context, tableID string, origins []subscription.Origin) error {
	return c.store.MarkChecked(ctx, tableID, origins)
}
