package recordjson

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/oncehook/oncehook/internal/record"
)

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func header(name, value string) record.Header {
	return record.Header{Key: []byte(name), Value: []byte(value)}
}

func wantWritten(t *testing.T, r record.Record, enc record.Encoding, part string) {
	t.Helper()
	if got := string(AppendRecord(nil, &r, enc)); !strings.Contains(got, part) {
		t.Errorf("as %s: got %s, want it to hold %s", enc, got, part)
	}
}

func TestARecordIsWrittenWhole(t *testing.T) {
	r := record.Record{
		Topic: "orders", Partition: 3, Offset: 41,
		Timestamp: time.Date(2026, 1, 2, 4, 4, 5, 678_900_000, time.FixedZone("", 3600)),
		Key:       []byte("c-17"), Value: []byte(`{"id": 9007199254740993}`), Headers: []record.Header{header("a", "1")},
	}
	want := `[{"topic":"orders","partition":3,"offset":41,"timestamp":"2026-01-02T03:04:05.678Z",` +
		`"key":"c-17","value":{"id": 9007199254740993},"headers":[{"key":"a","value":"1"}]}`
	if got := AppendRecord([]byte("["), &r, record.EncodingAuto); string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAValuesBytesChooseItsField(t *testing.T) {
	for value, want := range map[string]string{
		`{"a": "<é>"}`:              `"value":{"a": "<é>"}`,
		"{\"id\":1}\n":              `"value":{"id":1}`,
		"\ufeff \t[1.0E+2]\r\n":     `"value":[1.0E+2]`,
		`"\ud800"`:                  `"value":"\ud800"`,
		nested(MaxDepth):            `"value":` + nested(MaxDepth),
		nested(MaxDepth + 1):        `"value_text":"` + nested(MaxDepth+1) + `"`,
		"":                          `"value_text":""`,
		"null":                      `"value_text":"null"`,
		" null\n":                   `"value_text":" null\n"`,
		"{":                         `"value_text":"{"`,
		"007":                       `"value_text":"007"`,
		`1,"key":"another"`:         `"value_text":"1,\"key\":\"another\""`,
		"\ufeffa\\b\x02/\x7f\u00e9": `"value_text":"` + "\ufeff" + `a\\b\u0002/` + "\x7f" + `é"`,
		"a\x00":                     `"value_base64":"YQA="`,
		"\"\xff\"":                  `"value_base64":"Iv8i"`,
	} {
		for _, enc := range []record.Encoding{record.EncodingAuto, record.EncodingJSON} {
			wantWritten(t, record.Record{Value: []byte(value)}, enc, ","+want+",")
		}
	}
}

func TestTheEncodingChoosesTheFields(t *testing.T) {
	for _, c := range []struct {
		enc        record.Encoding
		key, value []byte
		want       string
	}{
		{record.EncodingAuto, nil, nil, `"key":null,"value":null,"headers":[]`},
		{record.EncodingAuto, []byte{}, []byte("1"), `"key":"","value":1`},
		{record.EncodingAuto, []byte{0xff}, nil, `"key_base64":"/w==","value":null`},
		{record.EncodingText, []byte("k"), []byte("{}\n"), `"key":"k","value_text":"{}\n"`},
		{record.EncodingText, nil, []byte{0}, `"key":null,"value_base64":"AA=="`},
		{record.EncodingText, nil, nil, `"key":null,"value":null`},
		{record.EncodingBase64, []byte("k"), []byte("{}"), `"key_base64":"aw==","value_base64":"e30="`},
		{record.EncodingBase64, []byte{}, []byte{}, `"key_base64":"","value_base64":""`},
		{record.EncodingBase64, nil, nil, `"key":null,"value":null`},
	} {
		wantWritten(t, record.Record{Key: c.key, Value: c.value}, c.enc, c.want)
	}
}

func TestHeadersKeepOrderCaseRepeatsAndBytes(t *testing.T) {
	headers := []record.Header{
		header("a", "1"), header("a", "\x02"), header("A b", ""), {Key: []byte("null")}, header("\xff", "\x00"),
	}
	for _, enc := range encodings {
		wantWritten(t, record.Record{Headers: headers}, enc, `"headers":[{"key":"a","value":"1"},{"key":"a","value":"\u0002"},`+
			`{"key":"A b","value":""},{"key":"null","value":null},{"key_base64":"/w==","value_base64":"AA=="}]`)
	}
}

func TestATimestampIsMillisecondsInUTCOrNull(t *testing.T) {
	for timestamp, want := range map[time.Time]string{
		{}:                              `null`,
		time.UnixMilli(0):               `"1970-01-01T00:00:00.000Z"`,
		time.UnixMilli(-1):              `"1969-12-31T23:59:59.999Z"`,
		time.UnixMilli(253402300799999): `"9999-12-31T23:59:59.999Z"`,
		time.UnixMilli(253402300800000): `null`,
		time.UnixMilli(math.MaxInt64):   `null`,
		time.UnixMilli(math.MinInt64):   `null`,
	} {
		wantWritten(t, record.Record{Timestamp: timestamp}, record.EncodingAuto, `"timestamp":`+want+",")
	}
}

func TestTheEstimateIsNeverLowAndNotMuchHigh(t *testing.T) {
	for _, r := range []record.Record{
		{Topic: "t", Timestamp: time.UnixMilli(1), Key: []byte("k"), Value: []byte(`{"a":"\n"}`)},
		{Topic: "t", Timestamp: time.UnixMilli(1), Headers: []record.Header{header("a", "1"), header("", "")}},
		{
			Topic: strings.Repeat("t", 249), Partition: math.MaxInt32, Offset: math.MaxInt64, Timestamp: time.UnixMilli(1),
			Value: []byte("null"), Headers: []record.Header{{Key: []byte("a")}, {Key: []byte("b")}},
		},
	} {
		written := AppendRecord(nil, &r, record.EncodingAuto)
		if spare := EstimateLen(&r) - len(written); spare < 0 || spare > 50 {
			t.Errorf("the estimate is off by %d for %s", spare, written)
		}
	}
}

func TestJSONIsJSONAtAnyDepthAndWithAMark(t *testing.T) {
	for value, want := range map[string]bool{
		"null": true, "\ufeff {}\n": true, nested(1 << 20): true,
		"": false, " ": false, "\ufeff": false, "{} {}": false, "\u00a01": false, nested(1 << 20)[1:]: false,
	} {
		if got := IsJSON([]byte(value)); got != want {
			t.Errorf("%.20q: got %v, want %v", value, got, want)
		}
	}
}
