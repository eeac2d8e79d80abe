package webhook

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"time"

	"github.com/oncehook/oncehook/internal/delivery"
	"github.com/oncehook/oncehook/internal/problem"
	"github.com/oncehook/oncehook/internal/record"
	"github.com/oncehook/oncehook/internal/recordjson"
	"github.com/oncehook/oncehook/internal/subscription"
)

const (
	timestampLayout = "2006-01-02T15:04:05.000Z"

	tokenHeader     = "X-Txn-Token"
	signatureHeader = "Webhook-Signature"
)

var jsonType, bytesType = []string{"application/json"}, []string{"application/octet-stream"}

// Size is about what a record adds to a JSON body.
func (w *Webhook) Size(r *record.Record) int {
	size := recordjson.EstimateLen(r) + w.lookups.Size() + len(",")
	if w.spec.Encoding == record.EncodingBase64 {
		const namesAndPadding = 24
		size += (len(r.Key)+len(r.Value))/3 + namesAndPadding
	}
	return size
}

// Overhead is about what a JSON body takes without records.
func (w *Webhook) Overhead() int {
	const names = 134
	return names + w.options.TokenBytes + len(w.spec.Name) + len(w.options.PublishURL)
}

// newRequest returns no request, and the answer instead, for records that cannot be sent as they are.
func (w *Webhook) newRequest(d delivery.Delivery) (*http.Request, delivery.Answer) {
	for i := range d.Records {
		if w.breaksEncoding(&d.Records[i]) {
			return nil, delivery.Reject(d.Records, i, fmt.Errorf(`the value at offset %d is not JSON, and "encoding" is "json"`, d.Records[i].Offset))
		}
	}
	header := make(http.Header, len(w.header)+6)
	maps.Copy(header, w.header)
	var body []byte
	switch w.spec.Format {
	case subscription.FormatRaw:
		body = d.Records[0].Value
		describe(header, &d.Records[0])
	case subscription.FormatCloudEvents:
		describe(header, &d.Records[0])
		body = describeEvent(header, &d.Records[0])
	default:
		var refusal delivery.Answer
		if body, refusal = w.envelope(d); body == nil {
			return nil, refusal
		}
		header["Content-Type"] = jsonType
	}
	if contentType := w.header["Content-Type"]; contentType != nil {
		header["Content-Type"] = contentType
	}
	now := time.Now()
	timestamp := strconv.FormatInt(now.Unix(), 10)
	values := []string{strconv.Itoa(d.Attempt), d.ID, timestamp, w.signer.sign(d.ID, timestamp, body, now), d.Token}
	header["X-Delivery-Attempt"], header["Webhook-Id"], header["Webhook-Timestamp"] = values[0:1], values[1:2], values[2:3]
	header[signatureHeader] = values[3:4]
	if d.Token != "" {
		header[tokenHeader] = values[4:5]
	}
	// With no GetBody, net/http cannot send the request a second time under the same token.
	request := &http.Request{Method: http.MethodPost, URL: w.url, Host: w.url.Host, Header: header, ContentLength: int64(len(body))}
	if len(body) > 0 {
		request.Body = io.NopCloser(bytes.NewReader(body))
	}
	return request, delivery.Answer{}
}

var errBatchTooLarge = errors.New("the batch is over max_bytes")

// envelope is the JSON body, if all the records have their lookups and fit in it. A first record always fits.
func (w *Webhook) envelope(d delivery.Delivery) (body []byte, refusal delivery.Answer) {
	size := w.Overhead()
	for i := range d.Records {
		size += w.Size(&d.Records[i])
	}
	body = append(make([]byte, 0, size), `{"subscription":`...)
	body = recordjson.AppendString(body, w.spec.Name)
	body = strconv.AppendInt(append(body, `,"attempt":`...), int64(d.Attempt), 10)
	if d.Token != "" {
		body = recordjson.AppendString(append(body, `,"txn":{"token":`...), d.Token)
		body = recordjson.AppendString(append(body, `,"publish_url":`...), w.options.PublishURL)
		body = append(body, '}')
	}
	body = append(body, `,"records":[`...)
	const end = "]}"
	for i := range d.Records {
		if i > 0 {
			body = append(body, ',')
		}
		var err error
		switch body, err = w.lookups.Append(recordjson.AppendRecord(body, &d.Records[i], w.spec.Encoding), &d.Records[i], w.spec.Encoding); {
		case problem.Is(err, problem.TableUnavailable):
			return nil, delivery.Answer{Class: subscription.Unavailable, Unsent: true, Err: err}
		case err != nil:
			return nil, delivery.Reject(d.Records, i, err)
		case i > 0 && len(body)+len(end) > w.spec.Batch.MaxBytes:
			return nil, delivery.Reject(d.Records, i, errBatchTooLarge)
		}
	}
	return append(body, end...), delivery.Answer{}
}

// describe puts all of a record but its value in headers, escaped so that none can pose as another.
func describe(header http.Header, r *record.Record) {
	if header["Content-Type"] = bytesType; recordjson.IsJSON(r.Value) {
		header["Content-Type"] = jsonType
	}
	header.Set("X-Record-Topic", r.Topic)
	header.Set("X-Record-Partition", strconv.Itoa(int(r.Partition)))
	header.Set("X-Record-Offset", strconv.FormatInt(r.Offset, 10))
	if !r.Timestamp.IsZero() {
		header.Set("X-Record-Timestamp", r.Timestamp.UTC().Format(timestampLayout))
	}
	if r.Key != nil {
		header.Set("X-Record-Key", record.Escape(r.Key))
	}
	if r.Value == nil {
		header.Set("X-Record-Tombstone", "true")
	}
	if contentType := contentTypeOf(r); contentType != "" && isPrintableASCII(contentType) {
		header.Set("X-Record-Content-Type", contentType)
	}
	if len(r.Headers) > 0 {
		header.Set("X-Record-Headers", string(record.AppendHeaderQuery(nil, r.Headers)))
	}
}
