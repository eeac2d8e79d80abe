package handlers

import (
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/oncehook/oncehook/internal/problem"
	"github.com/oncehook/oncehook/internal/recordjson"
)

const (
	// maxDocument bounds the bodies that hold no records.
	maxDocument = 1 << 20
	// trustedLength is how much is allocated on the word of a Content-Length.
	trustedLength = 256 << 10

	encodingHeader = "Content-Encoding"
)

var (
	errBrokeOff       = problem.New(problem.InvalidRequest, "the body broke off before its end, or came too slowly, and nothing was written")
	errNotGzip  error = problem.Invalid(encodingHeader, "says gzip, but the body is not compressed with gzip, or is damaged or cut short")
)

// body is a request's body, up to a limit. It keeps the reason why reading failed, whatever its reader makes of it.
type body struct {
	source      io.Reader
	compressed  *body // what source decompresses, if it does
	length      int64 // -1 if unknown
	limit, read int64
	failure     error
}

func openBody(r *http.Request, limit int64) (*body, error) {
	if r.ContentLength > limit {
		return nil, bodyTooLarge(limit)
	}
	return &body{source: r.Body, length: r.ContentLength, limit: limit}, nil
}

func (b *body) Read(p []byte) (int, error) {
	if b.failure != nil {
		return 0, b.failure
	}
	n, err := b.source.Read(p)
	b.read += int64(n)
	switch {
	case b.read > b.limit:
		b.failure = bodyTooLarge(b.limit)
	case err == nil || errors.Is(err, io.EOF):
		return n, err
	case b.compressed != nil:
		b.failure = cmp.Or(b.compressed.failure, errNotGzip)
	default:
		b.failure = errBrokeOff
	}
	return 0, b.failure
}

// all returns the whole body, never nil.
func (b *body) all() ([]byte, error) {
	if b.length < 0 || b.length > trustedLength {
		return io.ReadAll(b)
	}
	whole := make([]byte, b.length)
	if _, err := io.ReadFull(b, whole); err != nil {
		return nil, errBrokeOff
	}
	return whole, nil
}

func bodyTooLarge(limit int64) error {
	return problem.New(problem.TooLarge, "the body is over this route's limit of %d bytes", limit)
}

// contentCodings lists what Content-Encoding names, in lower case and without "identity".
func contentCodings(header http.Header) (codings []string) {
	for _, line := range header[encodingHeader] {
		for coding := range strings.SplitSeq(strings.ToLower(line), ",") {
			if coding = strings.TrimSpace(coding); coding != "" && coding != "identity" {
				codings = append(codings, coding)
			}
		}
	}
	return codings
}

// decompressed undoes a body's Content-Encoding. The limit holds both before and after.
func decompressed(r *http.Request, sent *body) (*body, error) {
	switch strings.Join(contentCodings(r.Header), ",") {
	case "":
		return sent, nil
	case "gzip", "x-gzip":
		plain, err := gzip.NewReader(sent)
		if err != nil {
			return nil, cmp.Or(sent.failure, errNotGzip)
		}
		return &body{source: plain, compressed: sent, length: -1, limit: sent.limit}, nil
	default:
		return nil, problem.Invalid(encodingHeader, "a compressed body must be gzip, applied once; or send plain JSON, without this header")
	}
}

// readJSON returns a body as UTF-8 without a byte-order mark, whatever its Content-Type.
func (a *api) readJSON(r *http.Request) ([]byte, error) {
	if len(contentCodings(r.Header)) > 0 {
		return nil, problem.Invalid(encodingHeader, "a compressed body is not supported; send plain JSON, without this header")
	}
	body, err := openBody(r, min(a.MaxBody, maxDocument))
	if err != nil {
		return nil, err
	}
	whole, err := body.all()
	if err != nil {
		return nil, err
	}
	return recordjson.Clean(whole)
}
