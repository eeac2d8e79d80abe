package recordjson

import (
	"bytes"
	"testing"
)

func TestEveryByteIsJudgedAlikeWhereverItFallsInAWord(t *testing.T) {
	const size = 20 // two words and a tail
	for c := range 256 {
		special := c < 0x20 || c >= 0x80 || c == '"' || c == '\\'
		for position := range size {
			text := bytes.Repeat([]byte("x"), size)
			text[position] = byte(c)
			want := size
			if special {
				want = position
			}
			if got := skipPlain(text, 0); got != want {
				t.Fatalf("%q: stopped at %d, want %d", text, got, want)
			}
		}
	}
}
