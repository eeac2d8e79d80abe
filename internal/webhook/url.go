package webhook

import (
	"fmt"
	"net/url"
	"regexp"
)

// escapeOrIllegal matches a percent-escape, or a character that RFC 3986 allows in neither a path nor a query.
var escapeOrIllegal = regexp.MustCompile(`%[[:xdigit:]]{2}|[^[:alnum:]._~!$&'()*+,;=:@/?-]`)

// escapeURL percent-encodes what a request line cannot hold, and keeps the escapes that are there. net/url
// sends a query as it was given, and turns a path's %2F into "/" if anything else in the path needs an escape.
func escapeURL(address url.URL) *url.URL {
	address.RawPath, address.RawQuery = escapeIllegal(address.RawPath), escapeIllegal(address.RawQuery)
	return &address
}

func escapeIllegal(text string) string {
	return escapeOrIllegal.ReplaceAllStringFunc(text, func(match string) string {
		if match[0] == '%' && len(match) > 1 {
			return match
		}
		var escaped []byte
		for _, c := range []byte(match) {
			escaped = fmt.Appendf(escaped, "%%%02X", c)
		}
		return string(escaped)
	})
}
