package subscription

import (
	"maps"
	"net/textproto"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/oncehook/oncehook/internal/problem"
)

const (
	maxHeaderName  = 128
	maxHeaderValue = 8 << 10
)

// The headers that the gateway sets, and those that belong to the connection, in canonical form.
var (
	reservedHeaders = []string{
		"Connection", "Expect", "Host", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization",
		"Proxy-Connection", "Te", "Trailer", "Transfer-Encoding", "Upgrade", "X-Delivery-Attempt",
		"Idempotency-Key", "X-Idempotency-Key", // with either, net/http may send a request twice under one token
	}
	reservedPrefixes = []string{"Content-", "Webhook-", "X-Record-", "X-Txn-"}
)

// headers returns the headers under their canonical names.
func (d Document) headers(current *Subscription) (map[string]Secret, error) {
	if d.Headers == nil {
		return d.keptHeaders(current)
	}
	var headers map[string]Secret
	for _, given := range slices.Sorted(maps.Keys(d.Headers)) {
		name, value := textproto.CanonicalMIMEHeaderKey(given), d.Headers[given]
		if err := checkHeader(name, value); err != nil {
			return nil, err
		}
		if _, repeated := headers[name]; repeated {
			return nil, problem.Invalid("headers."+name, "is given twice; the case of a header's name does not count")
		}
		if headers == nil {
			headers = map[string]Secret{}
		}
		headers[name] = Secret(strings.Trim(*value, " \t"))
	}
	return headers, nil
}

// keptHeaders refuses header_names that differ from those kept: the request is an edited or
// transplanted answer, and taking it would quietly send other headers than its author expects.
func (d Document) keptHeaders(current *Subscription) (map[string]Secret, error) {
	var kept map[string]Secret
	if current != nil {
		kept = current.Headers
	}
	if d.HeaderNames != nil && !slices.Equal(slices.Sorted(slices.Values(d.HeaderNames)), slices.Sorted(maps.Keys(kept))) {
		return nil, problem.Invalid("header_names", `only shows which headers are set, and these are not the ones; give names and values in "headers"`)
	}
	return kept, nil
}

func checkHeader(name string, value *string) error {
	if len(name) > maxHeaderName || !httpguts.ValidHeaderFieldName(name) {
		// The name is not repeated, as it may be a whole "Name: value" line.
		return problem.Invalid("headers", `a header's name is at most %d letters, digits and "-", with no space or colon; for example {"X-Api-Key": "abc"}`, maxHeaderName)
	}
	field := "headers." + name
	switch {
	case reserved(name):
		return problem.Invalid(field, "is set by the gateway or by the connection, and cannot be replaced")
	case value == nil:
		return problem.Invalid(field, "must be a string; only a PATCH removes a header with null")
	case len(*value) > maxHeaderValue:
		return problem.Invalid(field, "must have at most %d bytes", maxHeaderValue)
	case !httpguts.ValidHeaderFieldValue(*value):
		return problem.Invalid(field, "must have no line break or other control character; a value read from a file often ends with one")
	}
	return nil
}

func reserved(name string) bool {
	return slices.Contains(reservedHeaders, name) ||
		slices.ContainsFunc(reservedPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
