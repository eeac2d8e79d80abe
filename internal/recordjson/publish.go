package recordjson

import (
	"fmt"
	"io"

	"github.com/oncehook/oncehook/internal/problem"
	"github.com/oncehook/oncehook/internal/record"
)

const (
	// trustedSize is the most that is allocated on the word of a Content-Length.
	trustedSize = 128 << 10

	// bigBody is the size from which a body is also checked while it arrives.
	bigBody = 512 << 10
)

// ReadPublish reads the body {"records": [...]}. The size hint is its Content-Length, or -1;
// limiting its size is the reader's job. The records may point into raw, which is the body as
// read, so neither may be changed. An error of the reader is wrapped; any other is a *problem.Error.
func ReadPublish(body io.Reader, sizeHint int64) (records []record.Record, raw []byte, err error) {
	if raw, err = readChecking(body, sizeHint); err != nil {
		return nil, nil, err
	}
	p := newParser(raw)
	if records = p.publish(); p.err != nil {
		return nil, nil, p.err
	}
	detachFromSparse(raw, records)
	return records, raw, nil
}

func (p *parser) publish() []record.Record {
	if skipSpace(p.data, p.pos) == len(p.data) {
		p.cut = true
		p.invalid(`the body is empty; send {"records": [%s]}`, exampleRecord)
	}
	records, found := p.envelope("records")
	if !found {
		p.fail(problem.Invalid("records", `is required, as in {"records": [%s]}`, exampleRecord))
	}
	return records
}

// readChecking reads a whole body. Each time a big one fills its buffer, what has come so far is
// parsed, so that a fault stops the upload. The buffer doubles, which keeps the work linear.
func readChecking(body io.Reader, sizeHint int64) ([]byte, error) {
	size := int64(1 << 10)
	if sizeHint >= 0 {
		size = min(sizeHint, trustedSize-1) + 1 // The spare byte leaves room to read the end.
	}
	buffer := make([]byte, 0, size)
	for {
		n, err := body.Read(buffer[len(buffer):cap(buffer)])
		buffer = buffer[:len(buffer)+n]
		switch {
		case err == io.EOF:
			return buffer, nil
		case err != nil:
			return nil, fmt.Errorf("reading the body: %w", err)
		case len(buffer) < cap(buffer):
			continue
		case len(buffer) >= bigBody:
			if err := checkPrefix(buffer); err != nil {
				return nil, err
			}
		}
		buffer = grow(buffer, sizeHint)
	}
}

// checkPrefix returns a fault in the start of a body that nothing after it could cure.
func checkPrefix(prefix []byte) *problem.Error {
	p := newParser(prefix)
	if p.publish(); p.cut {
		return nil
	}
	return p.err
}

func grow(buffer []byte, sizeHint int64) []byte {
	size := 2 * int64(len(buffer))
	if int64(len(buffer)) <= sizeHint && sizeHint <= size {
		size = sizeHint + 1
	}
	return append(make([]byte, 0, size), buffer...)
}
