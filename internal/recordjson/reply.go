package recordjson

import (
	"github.com/oncehook/oncehook/internal/record"
)

// ParseReply reads the body of a webhook's 2xx answer, {"publish": [...]}. An empty body, null, {}
// and OK hold no records; any other is a *problem.Error. The records may point into the body.
func ParseReply(body []byte) ([]record.Record, error) {
	switch string(trim(body)) {
	case "", "null", "OK":
		return nil, nil
	}
	p := newParser(body)
	records, _ := p.envelope("publish")
	if p.err != nil {
		return nil, p.err
	}
	detachFromSparse(body, records)
	return records, nil
}
