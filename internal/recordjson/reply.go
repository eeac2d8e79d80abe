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

// HasPublishList reports whether the body is an object with a list in its "publish" field.
// A miss would drop an app's outputs in silence, so it follows only strings and brackets:
// the body may be cut short, or malformed elsewhere.
func HasPublishList(body []byte) bool {
	body = trim(body)
	if at(body, 0) != '{' {
		return false
	}
	depth := 0
	for i := 0; i < len(body); i++ {
		switch body[i] {
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		case '"':
			start := i
			i = closingQuote(body, start)
			if depth == 1 && opensList(body, i+1) && spellsPublish(body[start:i+1]) {
				return true
			}
		}
	}
	return false
}

// closingQuote is the index of the quote that ends the string at i, or one past the data.
func closingQuote(data []byte, i int) int {
	for i = skipPlain(data, i+1); i < len(data) && data[i] != '"'; i = skipPlain(data, i+1) {
		if data[i] == '\\' {
			i++
		}
	}
	return i
}

func opensList(data []byte, afterName int) bool {
	colon := skipSpace(data, afterName)
	return at(data, colon) == ':' && at(data, skipSpace(data, colon+1)) == '['
}

func spellsPublish(quoted []byte) bool {
	_, escaped, err := scanString(quoted, 0)
	if err != nil || !escaped {
		return string(quoted) == `"publish"`
	}
	name, _ := unescape(quoted[1 : len(quoted)-1])
	return string(name) == "publish"
}
