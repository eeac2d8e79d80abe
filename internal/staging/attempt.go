package staging

import (
	"errors"
	"fmt"
	"sync"

	"github.com/oncehook/oncehook/internal/access"
	"github.com/oncehook/oncehook/internal/problem"
	"github.com/oncehook/oncehook/internal/record"
)

// maxKeys bounds the idempotency keys that one attempt remembers.
const maxKeys = 100_000

var errStillUploading = errors.New("the webhook answered while a publish of its own was unfinished; it must wait for each 202 first")

// Fingerprint is a hash of all that makes two publishes the same.
type Fingerprint [32]byte

// Attempt is one try at a delivery: its token, and what was published with it.
type Attempt struct {
	stage  *Stage
	token  string
	budget *Budget
	head   bool
	topics record.Patterns

	mu      sync.Mutex
	closed  bool
	outputs Outputs
	doom    error
	unkeyed int                 // uploads begun without a key and not staged
	keyed   map[string]*receipt // nil until an upload with that key is staged
}

type receipt struct {
	fingerprint Fingerprint
	staged      int
}

// Outputs is what an attempt staged. Its holder releases Bytes to the budget when done with it.
type Outputs struct {
	Records []record.Record
	Bytes   int

	laterPublishes []int // where in Records each publish after the first begins
}

// Token is the attempt's credential.
func (a *Attempt) Token() string { return a.token }

// Begin is Stage.Begin for a caller that holds the attempt.
func (a *Attempt) Begin(idempotencyKey string) (Upload, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.closed {
		return Upload{}, errClosed
	}
	if idempotencyKey == "" {
		a.unkeyed++
	} else if _, known := a.keyed[idempotencyKey]; !known {
		if len(a.keyed) == maxKeys {
			return Upload{}, a.refuse(problem.New(problem.TooLarge, "one delivery may use at most %d idempotency keys", maxKeys))
		}
		if a.keyed == nil {
			a.keyed = map[string]*receipt{}
		}
		a.keyed[idempotencyKey] = nil
	}
	return Upload{attempt: a, key: idempotencyKey}, nil
}

// Close ends the token, atomically: a racing publish is either among the outputs or refused.
// An error means that the attempt is doomed, whatever the webhook answered.
func (a *Attempt) Close() (Outputs, error) {
	a.stage.forget(a.token)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.closed = true
	if a.doom == nil && a.uploading() {
		a.doom = errStillUploading
	}
	return a.outputs, a.doom
}

// Blameless reports whether an attempt was doomed by the gateway's trouble and not the app's, and so is not spent.
func Blameless(doom error) bool {
	return problem.Is(doom, problem.Overloaded) || problem.Is(doom, problem.KafkaUnavailable)
}

func (a *Attempt) uploading() bool {
	for _, receipt := range a.keyed {
		if receipt == nil {
			return true
		}
	}
	return a.unkeyed > 0
}

func (a *Attempt) refuse(cause error) error {
	if a.doom == nil || (Blameless(cause) && !Blameless(a.doom)) {
		a.doom = fmt.Errorf("a publish was refused: %w", cause)
	}
	return cause
}

// Upload is one publish with a token. Unless it is staged its attempt cannot commit, so one whose
// body broke off is simply dropped: a repeat under the same idempotency key makes up for it.
type Upload struct {
	attempt *Attempt
	key     string
}

// Permit refuses a record for a topic that the attempt may not publish to. It comes before any topic is looked up.
func (u Upload) Permit(records []record.Record) error {
	return access.CheckPublishTopics(u.attempt.topics, records)
}

// Refuse dooms the attempt, because the publish is answered with this error.
func (u Upload) Refuse(cause error) {
	u.attempt.mu.Lock()
	defer u.attempt.mu.Unlock()
	_ = u.attempt.refuse(cause)
}

// Stage adds checked records, which keep a body of bodyBytes alive, and returns how many the publish staged.
// The fingerprint counts only under an idempotency key. An error has doomed the attempt.
func (u Upload) Stage(records []record.Record, bodyBytes int, fingerprint Fingerprint) (int, error) {
	a := u.attempt
	bytes := Cost(records, bodyBytes) + len(u.key)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.closed {
		return 0, errClosed
	}
	if first := a.keyed[u.key]; first != nil {
		if first.fingerprint != fingerprint {
			return 0, a.refuse(problem.New(problem.IdempotencyMismatch, "this key was used for a different publish in this transaction").At("Idempotency-Key"))
		}
		return first.staged, nil
	}
	if limit := a.stage.attemptLimit; a.outputs.Bytes+bytes > limit {
		return 0, a.refuse(problem.New(problem.TooLarge, "one delivery may stage at most %d bytes; use smaller batches or publish less for each", limit))
	}
	if !a.budget.Take(bytes, a.head) {
		return 0, a.refuse(problem.New(problem.Overloaded, "too much is waiting to commit; fail this delivery and it will come again"))
	}
	a.outputs.Bytes += bytes
	if len(a.outputs.Records) == 0 {
		a.outputs.Records = records
	} else if len(records) > 0 {
		a.outputs.laterPublishes = append(a.outputs.laterPublishes, len(a.outputs.Records))
		a.outputs.Records = append(a.outputs.Records, records...)
	}
	if u.key == "" {
		a.unkeyed--
	} else {
		a.keyed[u.key] = &receipt{fingerprint, len(records)}
	}
	return len(records), nil
}

// Cost is what records cost in memory when they point into a body of bodyBytes.
func Cost(records []record.Record, bodyBytes int) int {
	var footprint, payload int
	for i := range records {
		footprint += records[i].Footprint()
		payload += records[i].Size()
	}
	return footprint + max(bodyBytes-payload, 0)
}
