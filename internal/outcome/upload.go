package outcome

import (
	"context"
	"time"

	"github.com/oncehook/oncehook/internal/marker"
	"github.com/oncehook/oncehook/internal/problem"
	"github.com/oncehook/oncehook/internal/record"
	"github.com/oncehook/oncehook/internal/transaction"
)

// Upload is one publish into an app's transaction. Unless it is staged the transaction cannot commit, so
// one whose body broke off is simply dropped: a repeat under the same idempotency key makes up for it.
type Upload struct {
	Owner string // the id of the API key whose rights it has

	service     *Service
	transaction string
	slot        marker.Digest
	keyed       bool
}

// Begin announces a publish before its body is read. idempotencyKey may be empty.
func (s *Service) Begin(ctx context.Context, token, idempotencyKey string) (Upload, error) {
	t, err := s.store.TransactionByToken(ctx, transaction.HashToken(token))
	if err == nil {
		err = t.Admits()
	}
	if err != nil {
		return Upload{}, err
	}
	u := Upload{Owner: t.Owner, service: s, transaction: t.ID, slot: transaction.Slot(idempotencyKey), keyed: idempotencyKey != ""}
	return u, s.store.AnnouncePublish(ctx, t.ID, u.slot)
}

// Refuse aborts the transaction, because the publish is answered with this error.
func (u Upload) Refuse(ctx context.Context, cause error) {
	// If this fails, the publish is still missing, and that too keeps the transaction from committing.
	_, _ = u.service.store.ChangeTransaction(context.WithoutCancel(ctx), u.transaction, func(t *transaction.Transaction, now time.Time) error {
		t.Refuse(cause, now)
		return nil
	})
}

// Check refuses what the topics would, and leaves the records as they are. The partitions and timestamps that
// they lack are chosen when they commit: retention would count a week spent prepared against an earlier one.
func (u Upload) Check(ctx context.Context, records []record.Record) error {
	return u.service.publisher.Check(ctx, append([]record.Record(nil), records...))
}

// Stage returns once checked records are on disk.
func (u Upload) Stage(ctx context.Context, records []record.Record, fingerprint marker.Digest) error {
	err := u.service.store.StagePublish(ctx, u.transaction, transaction.Publish{
		Slot: u.slot, Fingerprint: fingerprint, Keyed: u.keyed,
		Records: len(records), Bytes: record.Footprint(records), Encoded: transaction.Encode(records),
	})
	if problem.Is(err, problem.StoreUnavailable) { // a write that is reported as failed may have landed
		return problem.New(problem.OutcomeUnknown, "the publish may be staged; abort the transaction, or repeat the publish if it has an Idempotency-Key: %v", err)
	}
	return err
}
