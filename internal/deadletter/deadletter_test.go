package deadletter_test

import (
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/oncehook/oncehook/internal/deadletter"
	"github.com/oncehook/oncehook/internal/record"
	"github.com/oncehook/oncehook/internal/topic"
)

func TestALetterOpensToItsRecordHoweverOftenItIsWritten(t *testing.T) {
	original := record.Record{
		Topic: strings.Repeat("t", 249), Partition: 3, Offset: 41, Timestamp: time.UnixMilli(1798187006123).UTC(), Key: []byte{}, Value: nil,
		Headers: []record.Header{{Key: []byte("a"), Value: []byte("1")}, {Key: []byte("a")}},
	}
	cause := deadletter.Cause{Subscription: "s", Message: "x" + strings.Repeat("é", 5000)}
	letter := deadletter.Write("dead", &original, cause)
	opened := deadletter.Open(&letter)
	again := deadletter.Write("dead", &opened, cause)
	if got := deadletter.Open(&again); !reflect.DeepEqual(got, original) {
		t.Errorf("got %+v, want %+v", got, original)
	}
	if !deadletter.Belongs(&again, "s") || deadletter.Belongs(&again, "other") || deadletter.Belongs(&original, "s") {
		t.Error("a letter belongs to the subscription that wrote it, and to no other")
	}
	if message := again.Headers[len(again.Headers)-2].Value; len(message) != 1023 || !utf8.Valid(message) {
		t.Errorf("the message has %d bytes, and should be cut at the last whole character within 1 KiB", len(message))
	}
	if growth := topic.EncodedSize(&again) - topic.EncodedSize(&original); growth > deadletter.Growth {
		t.Errorf("the letter is %d bytes larger", growth)
	}
}

func TestALetterWithSpoiltCoordinatesKeepsItsOwn(t *testing.T) {
	letter := record.Record{Topic: "dead", Offset: 7, Headers: []record.Header{{Key: []byte("gateway.error.topic"), Value: []byte("a\r\nb")}}}
	if got := deadletter.Open(&letter); got.Topic != "dead" || got.Offset != 7 || got.Headers != nil {
		t.Errorf("got %+v", got)
	}
}

func FuzzALetterOpensToALegalPlaceWhateverItsHeaders(f *testing.F) {
	f.Add("orders", "3", "41", "2026-01-02T03:04:05.678Z")
	f.Add("a\r\nb", "-1", "-1", "")
	f.Add("orders", "-1", "7", "")
	f.Fuzz(func(t *testing.T, name, partition, offset, timestamp string) {
		letter := record.Record{Topic: "dead"}
		for field, value := range map[string]string{"topic": name, "partition": partition, "offset": offset, "timestamp": timestamp} {
			letter.Headers = append(letter.Headers, record.Header{Key: []byte("gateway.error." + field), Value: []byte(value)})
		}
		if r := deadletter.Open(&letter); topic.ValidName(r.Topic) != nil || r.Partition < 0 || r.Offset < 0 || r.Headers != nil {
			t.Errorf("got %+v", r)
		}
	})
}
