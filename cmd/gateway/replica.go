package main

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/oncehook/oncehook/internal/credential"
	"github.com/oncehook/oncehook/internal/peer"
	"github.com/oncehook/oncehook/internal/store"
)

type replicaFlags struct {
	PeerURL       string        `help:"How other replicas reach this one, and no other (from --advertise-url)." placeholder:"URL"`
	PeerCA        string        `help:"PEM file of the authorities that sign other replicas' certificates (the system's)." placeholder:"FILE"`
	ShutdownDelay time.Duration `default:"3s" help:"How long to go on serving after a signal, while other replicas run, so that a load balancer notices first."`
}

// replica is this process's place among those that share its store.
type replica struct {
	*peer.Peers

	id           string
	registration *store.Registration
	announced    chan struct{}
}

func (f *clusterFlags) join(ctx context.Context, db *store.Store, id, ownURL string, log *slog.Logger) (*replica, error) {
	if f.ShutdownDelay < 0 {
		return nil, errors.New("--shutdown-delay must not be negative")
	}
	if err := checkOwnURL("--peer-url", f.PeerURL); err != nil {
		return nil, err
	}
	config := peer.Config{Self: id, URL: cmp.Or(strings.TrimRight(f.PeerURL, "/"), ownURL), Prefix: f.Prefix, Log: log}
	if f.PeerCA != "" {
		config.CA = x509.NewCertPool()
		if err := credential.AddAuthorities(config.CA, f.PeerCA); err != nil {
			return nil, fmt.Errorf("--peer-ca: %w", err)
		}
	}
	if db.Shared() {
		config.Nodes, config.Inventory, config.Renew = db.Nodes, db.Inventory, db.RenewNode
	}
	var err error
	if config.Secret, err = db.PeerSecret(ctx); err != nil {
		return nil, err
	}
	registration, err := db.Register(ctx, id, config.URL)
	if err != nil {
		return nil, err
	}
	config.Incarnation = registration.Incarnation
	return &replica{Peers: peer.Start(config), id: id, registration: registration, announced: make(chan struct{})}, nil
}

func (r *replica) leave() {
	r.Close()
	r.registration.Close()
}

// keep announces the replica, once it serves HTTP, and fails if it does not fit the others or another process takes its node id.
func (r *replica) keep(ctx context.Context) error {
	if err := r.Announce(ctx); err != nil {
		return err
	}
	close(r.announced)
	select {
	case <-r.registration.Taken():
		return r.registration.Check(ctx)
	case <-ctx.Done():
		return nil
	}
}

// ownsID waits for the announcement too, so that no token is issued before the other replicas can forward it.
func (r *replica) ownsID(ctx context.Context) bool {
	select {
	case <-r.announced:
		return r.registration.Check(ctx) == nil
	case <-ctx.Done():
		return false
	}
}

// closingOnceDone has callers open their next connection elsewhere, which is safer than to close an idle one under them.
func closingOnceDone(running context.Context, api http.Handler) http.Handler {
	stopping := running.Done()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-stopping:
			w.Header().Set("Connection", "close")
		default:
		}
		api.ServeHTTP(w, r)
	})
}
