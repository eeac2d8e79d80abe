package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/oncehook/oncehook/handlers"
	"github.com/oncehook/oncehook/internal/delivery"
	"github.com/oncehook/oncehook/internal/lookup"
	"github.com/oncehook/oncehook/internal/metrics"
	"github.com/oncehook/oncehook/internal/outcome"
	"github.com/oncehook/oncehook/internal/problem"
	"github.com/oncehook/oncehook/internal/publish"
	"github.com/oncehook/oncehook/internal/staging"
	"github.com/oncehook/oncehook/internal/store"
	"github.com/oncehook/oncehook/internal/subscription"
	"github.com/oncehook/oncehook/internal/supervisor"
	"github.com/oncehook/oncehook/internal/tracing"
	"github.com/oncehook/oncehook/internal/webhook"
	"github.com/oncehook/oncehook/kafkatx"
)

const closeTimeout = 3 * time.Second

// gateway is what serve and dev both run.
type gateway struct {
	commonFlags
	clusterFlags

	createTopics bool
	security     kafkatx.Security
	listener     *net.TCPListener
	store        *store.Store
	log          *slog.Logger
	companion    func(context.Context) error // runs beside the gateway, if set
}

func listen(address string, guarded bool) (*net.TCPListener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--listen: %w", err)
	}
	if !guarded && !resolved.IP.IsLoopback() {
		return nil, fmt.Errorf("--listen %s is open to other machines; listen on loopback, such as 127.0.0.1:%d, or run `gateway serve` with --admin-key", address, resolved.Port)
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	return listener, nil
}

// run wires the parts together, serves until ctx ends, and releases them in reverse order.
func (g *gateway) run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	address, _ := g.listener.Addr().(*net.TCPAddr)
	ownURL := g.advertised(address)
	nodeID := cmp.Or(g.NodeID, strings.ReplaceAll(hostAndPort(address), ":", "-"))
	self, err := g.join(ctx, g.store, nodeID, ownURL, g.log)
	if err != nil {
		return err
	}
	defer self.leave()

	cluster, err := kafkatx.Connect(kafkatx.Config{
		Brokers: g.Brokers, Security: g.security, ClientID: g.ClientID, Rack: g.Rack, Compression: g.Compression,
		TransactionTimeout: g.TransactionTimeout, CreateMissing: g.createTopics, Log: g.log,
		CheckNodeID: self.registration.Check,
	})
	if err != nil {
		return err
	}
	defer cluster.Close()

	keys, stopKeys, err := g.openKeys(ctx)
	if err != nil {
		return err
	}
	defer stopKeys()
	self.OnInventory(keys.Learn)

	tracer, err := tracing.Start(ctx, buildVersion(), g.log)
	if err != nil {
		return err
	}
	api := handlers.Config{Topics: cluster, Keys: keys, Peers: self.Peers, OwnURLs: []string{ownURL, cmp.Or(g.PeerURL, ownURL)}, Prefix: g.Prefix, MaxBody: int64(g.MaxBody), Log: g.log}
	if tracer != nil {
		defer withTimeout(ctx, closeTimeout, tracer.Close)
		api.Trace = tracer.Publish
	}
	var subscriptions *supervisor.Supervisor
	registry := metrics.New(func(ctx context.Context) map[string]subscription.Status { return subscriptions.Statuses(ctx) })

	shared := g.shared(cluster, self)
	ledger := outcome.OpenLedger(cluster, g.store, g.Prefix, nodeID)
	defer withTimeout(ctx, closeTimeout, ledger.Close)
	publisher := publish.Start(publish.Config{
		Checker: shared.Checker, Prefix: g.Prefix, NodeID: nodeID, Ledger: ledger, Patience: g.TransactionTimeout,
		Budget: staging.NewBudget(nil, staging.SubscriptionBytes, 0), Meter: registry.Publishes(), Log: g.log,
	})
	defer withTimeout(ctx, closeTimeout, publisher.Close)
	outcomes := outcome.Start(ledger, publisher)
	defer outcomes.Close()
	api.Outcomes = outcomes
	registry.WatchTransactions(g.store.TallyTransactions)

	copies := lookup.NewTables(cluster, int64(g.TableMemory), g.log)
	defer copies.Close()
	subscriptions, err = supervisor.Start(ctx, supervisor.Config{
		Shared: shared, Copies: copies, Store: g.store, Peers: self.Peers, Metrics: registry, Budget: staging.NewBudget(nil, staging.ProcessBytes, 2*staging.AttemptBytes),
		Webhook: webhook.Options{
			PublishURL: ownURL + "/v1/records?txn=required", UserAgent: "oncehook/" + buildVersion(), MaxReplyBytes: int64(g.MaxBody), Tracer: tracer,
			TokenBytes: len(nodeID + "." + rand.Text()), Egress: g.egress(address), TLS: g.webhookTLS,
		},
	})
	if err != nil {
		return err
	}
	api.Publisher, api.Stage, api.Subscriptions = publisher, shared.Stage, subscriptions
	api.Tables, registry.TableStatuses = subscriptions.Tables, subscriptions.Tables.StatusesHere
	api.CheckURL = g.egress(address).CheckURL
	api.Metrics, api.Ready = registry.Handler(), g.readiness(ctx, publisher)
	g.log.Info("listening", "address", address.String(), "url", ownURL, "node", nodeID, "version", buildVersion())
	return g.serve(ctx, handlers.New(api), self, func() {
		stop() // if the cause is a failure and no signal, /readyz has yet to hear of it
		subscriptions.Close()
	})
}

func (g *gateway) shared(cluster *kafkatx.Cluster, self *replica) delivery.Shared {
	return delivery.Shared{
		Cluster: cluster, Checker: publish.Checker{Cluster: cluster, CRC32Topics: g.CRC32Topics},
		Stage:  staging.New(self.id, staging.AttemptBytes),
		Prefix: g.Prefix, NodeID: self.id, OwnsNodeID: self.ownsID, DrainTimeout: g.DrainTimeout, Log: g.log,
	}
}

// serve keeps the API up while the subscriptions drain, because their webhooks are still publishing.
func (g *gateway) serve(ctx context.Context, api http.Handler, self *replica, drain func()) error {
	server := newServer(closingOnceDone(ctx, api), g.certificate, patienceFor(g.MaxBody), g.log)
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error {
		if err := server.Serve(g.listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	parts.Go(func() error { return self.keep(ctx) })
	if g.companion != nil {
		parts.Go(func() error { return g.companion(ctx) })
	}
	<-ctx.Done()
	g.log.Info("stopping", "drain_timeout", g.DrainTimeout)
	noticed := time.After(g.ShutdownDelay)
	if drain(); self.Any() {
		<-noticed
	}
	withTimeout(ctx, g.TransactionTimeout, func(ctx context.Context) {
		if server.Shutdown(ctx) != nil {
			_ = server.Close()
		}
	})
	return parts.Wait()
}

func (g *gateway) readiness(running context.Context, publisher *publish.Publisher) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) {
		if running.Err() != nil {
			return "", problem.New(problem.KafkaUnavailable, "the gateway is stopping")
		}
		if err := publisher.Ready(); err != nil {
			return "", err
		}
		// Deliveries and publishes go on without the store, so its trouble must not turn traffic away.
		if err := g.store.Health(ctx); err != nil {
			return err.Error(), nil //nolint:nilerr // a warning
		}
		return "", nil
	}
}

// withTimeout runs a step of the shutdown, after ctx has ended.
func withTimeout(ctx context.Context, limit time.Duration, step func(context.Context)) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit)
	defer cancel()
	step(ctx)
}
