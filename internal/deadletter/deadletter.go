// Package deadletter is the form of a dead letter: a record, and headers that say where it came from and why.
package deadletter

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/oncehook/oncehook/internal/record"
	"github.com/oncehook/oncehook/internal/topic"
)

const (
	prefix       = "gateway.error."
	copyOf       = "copy_of"
	messageBytes = 1 << 10

	// Growth is the most by which a letter is larger than its record.
	Growth = 4 << 10
)

// Cause is why a record is dead-lettered.
type Cause struct {
	Subscription string
	Table        bool // Subscription is the name of a table
	Attempts     int
	Status       int // zero without an answer
	Message      string
}

// Write makes the letter for a record. It has no timestamp yet: the record's own could have it deleted at once.
func Write(to string, r *record.Record, cause Cause) record.Record {
	letter := record.Record{Topic: to, Partition: record.AnyPartition, Key: r.Key, Value: r.Value, Headers: ownHeaders(r)}
	owner := "subscription"
	if cause.Table {
		owner = "table"
	}
	for _, field := range [][2]string{
		{owner, cause.Subscription},
		{"topic", r.Topic},
		{"partition", strconv.Itoa(int(r.Partition))},
		{"offset", strconv.FormatInt(r.Offset, 10)},
		{"attempts", strconv.Itoa(cause.Attempts)},
		{"status", strconv.Itoa(cause.Status)},
		{"message", strings.ToValidUTF8(cause.Message[:min(len(cause.Message), messageBytes)], "")},
	} {
		letter.Headers = append(letter.Headers, record.Header{Key: []byte(prefix + field[0]), Value: []byte(field[1])})
	}
	if !r.Timestamp.IsZero() {
		letter.Headers = append(letter.Headers, record.Header{Key: []byte(prefix + "timestamp"), Value: r.Timestamp.UTC().AppendFormat(nil, time.RFC3339Nano)})
	}
	return letter
}

// Copy makes the letter that stands in for one which a redrive left out, so that the next redrive finds it.
func Copy(letter *record.Record) record.Record {
	headers := slices.DeleteFunc(slices.Clone(letter.Headers), func(h record.Header) bool { return string(h.Key) == prefix+copyOf })
	headers = append(headers, record.Header{Key: []byte(prefix + copyOf), Value: strconv.AppendInt(nil, letter.Offset, 10)})
	return record.Record{Topic: letter.Topic, Partition: letter.Partition, Key: letter.Key, Value: letter.Value, Headers: headers}
}

// Original is the offset, in the same partition, of the letter that this one is a Copy of.
func Original(letter *record.Record) (offset int64, isCopy bool) {
	offset, err := strconv.ParseInt(field(letter, copyOf), 10, 64)
	return offset, err == nil
}

// Belongs reports whether a record is a letter of this subscription's.
func Belongs(letter *record.Record, subscription string) bool {
	return field(letter, "subscription") == subscription
}

// OfTable reports whether a record is a letter of this table's.
func OfTable(letter *record.Record, table string) bool { return field(letter, "table") == table }

// From reports whether a letter's record came from one of these topics, or the letter does not say.
func From(letter *record.Record, topics record.Patterns) bool {
	name := field(letter, "topic")
	return topics.Match(name) || topic.ValidName(name) != nil
}

// Open returns the record that a letter holds, under its original topic, partition, offset and timestamp.
// Where another program has spoilt those, the letter's own stand in: it must not be passed over.
func Open(letter *record.Record) record.Record {
	r := *letter
	r.Headers = ownHeaders(letter)
	name := field(letter, "topic")
	partition, badPartition := strconv.ParseUint(field(letter, "partition"), 10, 31)
	offset, badOffset := strconv.ParseUint(field(letter, "offset"), 10, 63)
	if topic.ValidName(name) == nil && badPartition == nil && badOffset == nil {
		r.Topic, r.Partition, r.Offset = name, int32(partition), int64(offset)
		r.Timestamp = time.Time{} // the record had none, unless a header says otherwise
	}
	if at, err := time.Parse(time.RFC3339Nano, field(letter, "timestamp")); err == nil {
		r.Timestamp = at
	}
	return r
}

func ownHeaders(r *record.Record) []record.Header {
	var own []record.Header
	for _, header := range r.Headers {
		if !bytes.HasPrefix(header.Key, []byte(prefix)) {
			own = append(own, header)
		}
	}
	return own
}

func field(letter *record.Record, name string) (value string) {
	for _, header := range letter.Headers {
		if string(header.Key) == prefix+name {
			value = string(header.Value)
		}
	}
	return value
}
