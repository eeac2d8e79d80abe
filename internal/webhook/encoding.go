package webhook

import (
	"github.com/oncehook/oncehook/internal/delivery"
	"github.com/oncehook/oncehook/internal/record"
	"github.com/oncehook/oncehook/internal/recordjson"
)

// breaksEncoding reports whether the subscription's "encoding" rejects a record.
func (w *Webhook) breaksEncoding(r *record.Record) bool {
	return w.spec.Encoding == record.EncodingJSON && r.Value != nil && !recordjson.IsJSON(r.Value)
}

// EncodingFirst makes a filter keep every record that "encoding" rejects, so that Handle rejects it
// and the filter cannot pass over it.
func (w *Webhook) EncodingFirst(filter delivery.Filter) delivery.Filter {
	return encodingFirst{w, filter}
}

type encodingFirst struct {
	webhook *Webhook
	filter  delivery.Filter
}

func (e encodingFirst) Match(r *record.Record) (bool, error) {
	match, err := e.filter.Match(r)
	if !match && e.webhook.breaksEncoding(r) {
		return true, nil
	}
	return match, err
}
