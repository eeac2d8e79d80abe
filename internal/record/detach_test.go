package record_test

import (
	"fmt"
	"testing"

	"github.com/oncehook/oncehook/internal/record"
)

func TestDetachedRecordsKeepNullAndEmptyApartAndShareNothing(t *testing.T) {
	response := []byte("keyname")
	records := []record.Record{{Key: response[:3], Value: response[:0]}, {Headers: []record.Header{{Key: response[3:]}}}}
	want := fmt.Sprintf("%#v", records)
	record.Detach(records)
	clear(response)
	_ = append(records[0].Key, '!')
	if got := fmt.Sprintf("%#v", records); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
