package topic_test

import (
	"strings"
	"testing"

	"github.com/oncehook/oncehook/internal/problem"
	"github.com/oncehook/oncehook/internal/topic"
)

func TestNamesAreHeldToKafkasRule(t *testing.T) {
	for _, name := range []string{"a", "Orders.v2_eu-1", "...", strings.Repeat("a", 249)} {
		if err := topic.ValidName(name); err != nil {
			t.Errorf("%q: %v", name, err)
		}
	}
	for _, name := range []string{"", ".", "..", "a b", "a/b", "a\n", "é", "\xff", strings.Repeat("a", 250)} {
		if err := topic.ValidName(name); !problem.Is(err, problem.InvalidRequest) {
			t.Errorf("%q: got %v", name, err)
		}
	}
}
