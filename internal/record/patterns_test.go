package record_test

import (
	"testing"

	"github.com/oncehook/oncehook/internal/record"
)

func TestPatternsCoverExactNamesAndPrefixes(t *testing.T) {
	patterns := record.Patterns{"orders", "audit.*", "a*b"}
	for name, want := range map[string]bool{
		"orders": true, "orders2": false, "order": false, "Orders": false, "": false,
		"audit.": true, "audit.eu": true, "audit": false, "x.audit.eu": false, "axb": false,
	} {
		if got := patterns.Match(name); got != want {
			t.Errorf("%q: got %v, want %v", name, got, want)
		}
	}
	if !(record.Patterns{"*"}).Match("any") || (record.Patterns{}).Match("any") {
		t.Error("a lone star must cover everything, and an empty list nothing")
	}
}
