// Package webhook delivers records to an app over HTTP, and says what its answer means.
package webhook

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"net/url"

	"github.com/oncehook/oncehook/internal/delivery"
	"github.com/oncehook/oncehook/internal/egress"
	"github.com/oncehook/oncehook/internal/lookup"
	"github.com/oncehook/oncehook/internal/subscription"
	"github.com/oncehook/oncehook/internal/tracing"
)

// Options are the same for all the webhooks of a process.
type Options struct {
	PublishURL    string
	UserAgent     string
	MaxReplyBytes int64
	TokenBytes    int // the length of a delivery's token
	Egress        egress.Rules
	TLS           *tls.Config     // nil for the system's authorities and no client certificate
	Tracer        *tracing.Tracer // nil when tracing is off
	Tables        *lookup.Tables
}

// Webhook is one subscription's delivery.Handler.
type Webhook struct {
	spec     subscription.Spec
	options  Options
	url      *url.URL
	header   http.Header // what every request carries
	pooled   *http.Transport
	fresh    *http.Transport
	signer   *signer
	masker   masker
	lookups  lookup.Set
	refusals refusals
}

// New makes a webhook with connections of its own, so that it starves no other.
func New(spec subscription.Spec, options Options) (*Webhook, error) {
	address, err := url.Parse(spec.URL)
	if err != nil {
		return nil, fmt.Errorf("subscription %q has a malformed url", spec.Name)
	}
	w := &Webhook{spec: spec, options: options, url: escapeURL(*address)}
	// Without Accept-Encoding, HTTP lets a server choose any compression.
	w.header = http.Header{"User-Agent": {options.UserAgent}, "Accept-Encoding": {"identity"}}
	if w.lookups, err = options.Tables.Set(spec.Lookups); err != nil {
		return nil, fmt.Errorf("subscription %q: %w", spec.Name, err)
	}
	for name, value := range spec.Headers {
		w.header.Set(name, string(value))
	}
	w.signer, w.masker = newSigner(spec.Signing), newMasker(spec, address.RawQuery, w.url.RawQuery)
	if spec.Transactional {
		w.header.Set("X-Txn-Publish-Url", options.PublishURL)
	}
	w.pooled, w.fresh = w.newTransport(), w.newTransport()
	w.fresh.DisableKeepAlives = true
	return w, nil
}

// Close closes the connections that are kept alive.
func (w *Webhook) Close() { w.pooled.CloseIdleConnections() }

// Waiting is why no request can be made for now: a table that is not ready.
func (w *Webhook) Waiting() (subscription.State, error) { return w.lookups.Waiting() }

// Handle makes one request. It follows no redirect and repeats nothing.
func (w *Webhook) Handle(ctx context.Context, d delivery.Delivery) delivery.Answer {
	request, refusal := w.newRequest(d)
	if request == nil {
		return refusal
	}
	if w.options.Tracer == nil {
		return w.send(ctx, request, d)
	}
	end := w.options.Tracer.Deliver(request.Header, w.spec.Name, d.Attempt, d.Records)
	answer := w.send(ctx, request, d)
	end(answer.Status, answer.Err)
	return answer
}

func (w *Webhook) send(ctx context.Context, request *http.Request, d delivery.Delivery) delivery.Answer {
	seen := progress{id: d.ID, certificateAccepted: w.acceptsCertificateNow(ctx, d.ID)}
	ctx, cancel := context.WithTimeout(ctx, w.spec.Timeout)
	defer cancel()
	transport := w.pooled
	if d.Afresh {
		transport = w.fresh
	}
	response, err := transport.RoundTrip(request.WithContext(httptrace.WithClientTrace(ctx, seen.trace())))
	if err != nil {
		return w.unanswered(ctx, &seen, err, request.Header)
	}
	defer response.Body.Close()
	answer := w.answered(response, request.Header, len(d.Records))
	if answer.Status == http.StatusBadRequest && namesTLS.MatchString(answer.Excerpt) && w.isTLSPort(ctx, &seen) {
		answer.Class, answer.Err = subscription.Unavailable, errTLSPort
	}
	return answer
}
