package handlers

import (
	"errors"
	"net/http"

	"github.com/oncehook/oncehook/internal/outcome"
)

// enlist is stage for the token of a transaction that an app opened, which any replica can serve.
func (a *api) enlist(w http.ResponseWriter, r *http.Request, key string, receive func(*http.Request) (publication, error)) (err error) {
	upload, err := a.Outcomes.Begin(r.Context(), first(r.Header, tokenHeader), key)
	if err != nil {
		return err
	}

	p, err := receive(r)
	if err == nil {
		end := a.trace(r, p)
		defer func() { end(err) }()
		err = p.blame(a.vet(r, upload, p))
	}
	if err != nil {
		if !errors.Is(err, errBrokeOff) && r.Context().Err() == nil {
			upload.Refuse(r.Context(), err)
		}
		return err
	}

	if err := upload.Stage(r.Context(), p.records, shortFingerprintOf(r, p)); err != nil {
		return err
	}
	writePublished(w, http.StatusAccepted, staged(len(p.records), p.warnings))
	return nil
}

// vet holds a publish to the rights that the transaction's key has now, and then to its topics.
func (a *api) vet(r *http.Request, upload outcome.Upload, p publication) error {
	owner, err := a.Keys.ByID(r.Context(), upload.Owner)
	if err != nil {
		return err
	}
	if err := owner.CheckPublish(p.records); err != nil {
		return err
	}
	return upload.Check(r.Context(), p.records)
}
