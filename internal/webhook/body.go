package webhook

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"net/http"
	"strings"
)

var gzipMagic = []byte{0x1f, 0x8b}

// readBody reads up to limit bytes of an answer, decompressed, and returns a reader of the rest.
func (w *Webhook) readBody(response *http.Response, limit int64) (start []byte, rest io.Reader, err error) {
	start, err = readUpTo(response.Body, response.ContentLength, limit)
	if err != nil || len(start) == 0 {
		return start, response.Body, err
	}
	// The compressed bytes need a limit too, as any number of them can decompress to nothing.
	compressed := func() io.Reader {
		return http.MaxBytesReader(nil, io.NopCloser(io.MultiReader(bytes.NewReader(start), response.Body)), w.options.MaxReplyBytes)
	}
	switch encoding := strings.ToLower(strings.Join(response.Header.Values("Content-Encoding"), ", ")); {
	case encoding == "gzip" || encoding == "x-gzip" || encoding == "" && bytes.HasPrefix(start, gzipMagic):
		rest, err = gzip.NewReader(compressed())
	case encoding == "deflate":
		rest, err = zlib.NewReader(compressed())
	case isUncompressed(encoding, start):
		return start, response.Body, nil
	default:
		err = fmt.Errorf("its Content-Encoding is %q; send it uncompressed, or with gzip or deflate", w.masker.excerpt([]byte(encoding), response.Request.Header))
	}
	if err != nil {
		return nil, nil, err
	}
	start, err = readUpTo(rest, -1, limit)
	return start, rest, err
}

// isUncompressed allows for servers that put something else, such as a charset, in Content-Encoding.
func isUncompressed(encoding string, start []byte) bool {
	switch encoding {
	case "", "identity":
		return true
	case "br", "zstd", "compress":
		return false
	}
	return strings.HasPrefix(http.DetectContentType(start), "text/")
}

// readUpTo takes a negative length if the length is unknown.
func readUpTo(body io.Reader, length, limit int64) ([]byte, error) {
	if length >= 0 && length <= limit {
		data := make([]byte, length)
		n, err := io.ReadFull(body, data)
		return data[:n], err
	}
	return io.ReadAll(io.LimitReader(body, limit))
}

// mayBeCutShort finds an answer that announced JSON and then closed its connection, as an app that crashes does.
// With neither a length nor chunks, HTTP reports that as a whole, empty body.
func mayBeCutShort(response *http.Response, body []byte) bool {
	return len(body) == 0 && response.ContentLength < 0 && len(response.TransferEncoding) == 0 &&
		mediaTypeOf(response.Header.Get("Content-Type")) == jsonType[0]
}
