package record

import (
	"net/url"
	"strings"

	"github.com/oncehook/oncehook/internal/problem"
)

const (
	queryField = "X-Record-Headers"

	// maxQueryHeaders bounds memory: a header takes one byte of a query and 48 once parsed.
	maxQueryHeaders = 10_000
)

// Escape percent-encodes a key for X-Record-Key. It writes neither a space nor "+",
// which are where decodeURIComponent and form decoders disagree.
func Escape(key []byte) string {
	var short [64]byte
	return string(appendEscaped(short[:0], key))
}

// AppendHeaderQuery appends headers in the form of X-Record-Headers: "a=1&a=2&empty=&null".
func AppendHeaderQuery(dst []byte, headers []Header) []byte {
	for i, header := range headers {
		dst = appendEscaped(dst, header.Key)
		if header.Value != nil {
			dst = appendEscaped(append(dst, '='), header.Value)
		}
		// A header with no name and a null value has no text: only the "&" after it shows it.
		if blank := len(header.Key) == 0 && header.Value == nil; blank || i < len(headers)-1 {
			dst = append(dst, '&')
		}
	}
	return dst
}

// ParseHeaderQuery is the reverse of AppendHeaderQuery. It also reads what form encoders write,
// with "+" for a space. Its errors are *problem.Error.
func ParseHeaderQuery(query string) ([]Header, error) {
	var headers []Header
	for query != "" {
		if len(headers) == maxQueryHeaders {
			return nil, problem.New(problem.TooLarge, "holds more than %d headers", maxQueryHeaders).At(queryField)
		}
		var pair string
		pair, query, _ = strings.Cut(query, "&")
		header, err := parsePair(pair)
		if err != nil {
			return nil, problem.Invalid(queryField,
				`header %d: %v; write a query string such as a=1&b=two%%20words, with %%25 for "%%"`, len(headers), err)
		}
		headers = append(headers, header)
	}
	return headers, nil
}

func parsePair(pair string) (Header, error) {
	name, value, hasValue := strings.Cut(pair, "=")
	name, err := url.QueryUnescape(name)
	if err != nil || !hasValue {
		return Header{Key: []byte(name)}, err
	}
	value, err = url.QueryUnescape(value)
	return Header{Key: []byte(name), Value: []byte(value)}, err
}

// appendEscaped percent-encodes all but the unreserved characters of RFC 3986.
func appendEscaped(dst, raw []byte) []byte {
	const hex = "0123456789ABCDEF"
	for _, c := range raw {
		switch {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9', c == '-', c == '.', c == '_', c == '~':
			dst = append(dst, c)
		default:
			dst = append(dst, '%', hex[c>>4], hex[c&0xf])
		}
	}
	return dst
}
