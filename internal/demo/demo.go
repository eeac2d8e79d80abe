// Package demo is the pipeline of `gateway dev --demo`: an ordinary app, using only the public HTTP API,
// whose webhook turns each order into an invoice and a shipment, and sometimes fails after publishing them.
package demo

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	ordersTopic    = "orders"
	invoicesTopic  = "invoices"
	shipmentsTopic = "shipments"

	// ownKey tells the demo's orders from the user's.
	ownKey = "demo"

	orderInterval = time.Second
	pollInterval  = 100 * time.Millisecond
	// hintInterval, in orders, brings the commands to try back before they are far off the screen.
	hintInterval = 15
)

var (
	outputTopics = []string{invoicesTopic, shipmentsTopic}
	items        = []string{"teapot", "kettle", "lamp", "umbrella", "bicycle", "notebook", "cactus"}
)

// Run runs the demo against a gateway that needs no key and makes topics on first use, telling out
// what happens. It returns nil when ctx ends.
func Run(ctx context.Context, gatewayURL string, out io.Writer) error {
	gateway := newClient(strings.TrimSuffix(gatewayURL, "/"))
	defer gateway.http.CloseIdleConnections()
	if err := run(ctx, gateway, &story{out: out}); err != nil && ctx.Err() == nil {
		return fmt.Errorf("demo: %w", err)
	}
	return nil
}

func run(ctx context.Context, gateway *client, story *story) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return serve(ctx, listener, &webhook{gateway: gateway, story: story}) })
	group.Go(func() error {
		if err := subscribe(ctx, gateway, "http://"+listener.Addr().String()); err != nil {
			return err
		}
		story.introduce()
		story.hint(gateway.base)
		group.Go(func() error { return watchOutputs(ctx, gateway, story) })
		return placeOrders(ctx, gateway, story)
	})
	return group.Wait()
}

// serve runs the webhook until ctx ends. Its requests share ctx, so it never waits long for them.
func serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: requestTimeout,
		BaseContext:       func(net.Listener) context.Context { return ctx },
	}
	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(listener) }()
	select {
	case err := <-stopped:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if server.Shutdown(grace) != nil {
		_ = server.Close()
	}
	return <-stopped
}

// subscribe waits until the gateway is ready, and registers the webhook.
func subscribe(ctx context.Context, gateway *client, webhookURL string) error {
	for deadline := time.Now().Add(requestTimeout); ; {
		err := gateway.call(ctx, http.MethodGet, gateway.base+"/readyz", "", nil, nil)
		if err == nil {
			break
		}
		if time.Now().After(deadline) || !sleep(ctx, pollInterval) {
			return fmt.Errorf("the gateway is not ready: %w", err)
		}
	}
	return gateway.call(ctx, http.MethodPut, gateway.base+"/v1/subscriptions/demo", "", map[string]any{
		"name":     "demo",
		"topics":   []string{ordersTopic},
		"url":      webhookURL,
		"start":    "earliest",
		"encoding": "base64", // whatever the user publishes arrives in the one field
	}, nil)
}

func placeOrders(ctx context.Context, gateway *client, story *story) error {
	for id := 1; ; id++ {
		order := outgoing{Topic: ordersTopic, Key: ownKey, Value: map[string]any{"id": id, "item": items[(id-1)%len(items)]}}
		if err := gateway.publish(ctx, gateway.base+"/v1/records", "", order); err != nil && ctx.Err() == nil {
			story.trouble("placing an order", err)
		}
		if !sleep(ctx, orderInterval) {
			return ctx.Err()
		}
		if id%hintInterval == 0 {
			story.hint(gateway.base)
		}
	}
}

// watchOutputs reads the output topics back, so that what is told as committed is what Kafka holds.
func watchOutputs(ctx context.Context, gateway *client, story *story) error {
	next := map[string]int64{}
	for sleep(ctx, pollInterval) {
		for _, topic := range outputTopics {
			records, err := gateway.browse(ctx, topic, next[topic])
			if err != nil && ctx.Err() == nil {
				story.trouble("reading "+topic, err)
				sleep(ctx, orderInterval)
			}
			for _, record := range records {
				story.committed(topic, record.Value)
				next[topic] = record.Offset + 1
			}
		}
	}
	return ctx.Err()
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return true
	case <-ctx.Done():
		return false
	}
}
