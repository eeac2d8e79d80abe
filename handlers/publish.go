package handlers

import (
	"errors"
	"net/http"

	"github.com/oncehook/oncehook/internal/problem"
	"github.com/oncehook/oncehook/internal/staging"
	"github.com/oncehook/oncehook/internal/transaction"
)

const tokenHeader = "X-Txn-Token"

var (
	errTokenRequired = problem.Invalid(tokenHeader, "is missing, and txn=required forbids a publish without it; send the token of the delivery in hand")
	errTokenRepeated = problem.Invalid(tokenHeader, "is given twice")
)

// publisher makes the handler of a publish route, given the route's query parameters and the reader of its body.
func (a *api) publisher(parameters []string, read reader) handler {
	receive := func(r *http.Request) (publication, error) {
		if err := checkPublishQuery(r, parameters); err != nil {
			return publication{}, err
		}
		body, err := openBody(r, a.MaxBody)
		if err != nil {
			return publication{}, err
		}
		p, err := read(r, body)
		if err == nil && r.Header[tokenHeader] == nil {
			err = p.blame(callerOf(r).CheckPublish(p.records))
		}
		return p, err
	}
	return func(w http.ResponseWriter, r *http.Request) error {
		if r.Header[tokenHeader] != nil {
			return a.stage(w, r, receive)
		}
		return a.commit(w, r, receive)
	}
}

func checkPublishQuery(r *http.Request, parameters []string) error {
	if err := queryOf(r).check(parameters); err != nil {
		return err
	}
	switch txn, given := queryOf(r).get("txn"); {
	case given && txn != "required":
		return problem.Invalid("txn", "can only be txn=required")
	case given && r.Header[tokenHeader] == nil:
		return errTokenRequired
	}
	return nil
}

func (a *api) commit(w http.ResponseWriter, r *http.Request, receive func(*http.Request) (publication, error)) error {
	p, err := receive(r)
	if err != nil {
		return err
	}
	key, err := idempotencyKey(r.Header[idempotencyHeader])
	if err != nil {
		return err
	}
	end := a.trace(r, p)
	if key == "" {
		err = a.Publisher.Commit(r.Context(), p.records, cap(p.body))
	} else {
		err = a.Outcomes.PublishOnce(r.Context(), claimOf(r, key, p), p.records, cap(p.body))
	}
	end(err)
	if err != nil {
		return p.blame(err)
	}
	writePublished(w, http.StatusOK, committed(p.records, p.warnings))
	return nil
}

// stage announces the publish to its attempt before it looks at anything else. From then on the attempt
// can commit only if the publish is staged, so an app that misses a refusal still loses nothing.
func (a *api) stage(w http.ResponseWriter, r *http.Request, receive func(*http.Request) (publication, error)) (err error) {
	key, err := idempotencyKey(r.Header[idempotencyHeader])
	if len(r.Header[tokenHeader]) > 1 {
		err = errTokenRepeated
	}
	if err != nil {
		a.doom(r, err)
		return err
	}
	if transaction.IsToken(first(r.Header, tokenHeader)) {
		return a.enlist(w, r, key, receive)
	}
	upload, err := a.Stage.Begin(first(r.Header, tokenHeader), key)
	if err != nil {
		return err
	}

	p, err := receive(r)
	if err == nil {
		err = p.blame(upload.Permit(p.records))
	}
	if err == nil {
		end := a.trace(r, p)
		defer func() { end(err) }()
		err = p.blame(a.Publisher.Check(r.Context(), p.records))
	}
	if err != nil {
		// A caller who has left hears no refusal, and may make up for this upload under the same key.
		if !errors.Is(err, errBrokeOff) && r.Context().Err() == nil {
			upload.Refuse(err)
		}
		return err
	}

	var fingerprint staging.Fingerprint
	if key != "" {
		fingerprint = fingerprintOf(r, p)
	}
	count, err := upload.Stage(p.records, cap(p.body), fingerprint)
	if err != nil {
		return err
	}
	writePublished(w, http.StatusAccepted, staged(count, p.warnings))
	return nil
}

// trace must come before any check of the records' size, as it may add to their headers.
func (a *api) trace(r *http.Request, p publication) (end func(error)) {
	if a.Trace == nil {
		return func(error) {}
	}
	return a.Trace(r.Header, p.records)
}

// doom fails the attempt or transaction of a publish that is refused before it could announce itself.
func (a *api) doom(r *http.Request, cause error) {
	const mostTokensDoomed = 4 // each is a look in the store, and anyone can send thousands
	for i, token := range r.Header[tokenHeader] {
		if !transaction.IsToken(token) {
			if upload, err := a.Stage.Begin(token, ""); err == nil {
				upload.Refuse(cause)
			}
		} else if i < mostTokensDoomed {
			if upload, err := a.Outcomes.Begin(r.Context(), token, ""); err == nil {
				upload.Refuse(r.Context(), cause)
			}
		}
	}
}
