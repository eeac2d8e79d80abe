package bench

import (
	"fmt"
	"strings"
	"testing"
)

func TestLedgerDemandsOneOutputForEachCommittedInput(t *testing.T) {
	for name, c := range map[string]struct {
		outputs []int
		want    string
	}{
		"exact, in any order":        {[]int{2, 0, 1}, "<nil>"},
		"a loss":                     {[]int{0, 2}, "1 lost, 0 repeated"},
		"a repeat":                   {[]int{0, 1, 1, 2}, "0 lost, 1 repeated"},
		"a repeat that hides a loss": {[]int{0, 0, 2}, "1 lost, 1 repeated"},
		"output without its offset":  {[]int{0, 1, 2, 3}, "1 whose input never committed"},
		"a stranger":                 {[]int{0, 1, 2, 4, -1}, "2 of no input"},
	} {
		l := newLedger(4)
		for n := range 3 {
			l.owe(n)
		}
		for _, n := range c.outputs {
			l.see(fmt.Appendf(nil, `{"n":%d,"cents":1}`, n))
		}
		if got := fmt.Sprint(l.verdict()); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
