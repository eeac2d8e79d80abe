package record_test

import (
	"net/url"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/oncehook/oncehook/internal/problem"
	"github.com/oncehook/oncehook/internal/record"
)

func header(name, value string) record.Header {
	return record.Header{Key: []byte(name), Value: []byte(value)}
}

func nullHeader(name string) record.Header { return record.Header{Key: []byte(name)} }

func TestHeadersSurviveAQueryString(t *testing.T) {
	for query, headers := range map[string][]record.Header{
		"":                        nil,
		"a=1&a=2&A=3":             {header("a", "1"), header("a", "2"), header("A", "3")},
		"null&empty=":             {nullHeader("null"), header("empty", "")},
		"a%20b=%02%FF":            {header("a b", "\x02\xff")},
		"%3D%26=%2B%25%3B%0D%0A":  {header("=&", "+%;\r\n")},
		"host=h&content-length=0": {header("host", "h"), header("content-length", "0")},
		"=&=v":                    {header("", ""), header("", "v")},
		"&":                       {nullHeader("")},
		"&a&&":                    {nullHeader(""), nullHeader("a"), nullHeader("")},
	} {
		if got := record.AppendHeaderQuery([]byte("?"), headers); string(got) != "?"+query {
			t.Errorf("wrote %q, want %q", got, "?"+query)
		}
		if got, err := record.ParseHeaderQuery(query); err != nil || !reflect.DeepEqual(got, headers) {
			t.Errorf("%q: read %q, %v; want %q", query, got, err, headers)
		}
	}
}

func TestAHeaderQueryIsReadAsPeopleWriteIt(t *testing.T) {
	for query, want := range map[string]record.Header{
		"a=two+words": header("a", "two words"),
		"a=two words": header("a", "two words"),
		"a=1&":        header("a", "1"),
		"a=AA==":      header("a", "AA=="),
		"a=%c3%a9;é":  header("a", "é;é"),
	} {
		if got, err := record.ParseHeaderQuery(query); err != nil || !reflect.DeepEqual(got, []record.Header{want}) {
			t.Errorf("%q: read %q, %v; want %q", query, got, err, want)
		}
	}
}

func TestABadHeaderQueryIsRefusedByName(t *testing.T) {
	for _, c := range []struct {
		query   string
		code    problem.Code
		mention string
	}{
		{"a=1&b=100%", problem.InvalidRequest, "X-Record-Headers: header 1"},
		{"%zz=1", problem.InvalidRequest, "X-Record-Headers: header 0"},
		{strings.Repeat("&", 10_001), problem.TooLarge, "10000 headers"},
	} {
		_, err := record.ParseHeaderQuery(c.query)
		if !problem.Is(err, c.code) || !strings.Contains(err.Error(), c.mention) {
			t.Errorf("%.20q: got %v, want %s with %q", c.query, err, c.code, c.mention)
		}
	}
}

func TestAnEscapedKeyReadsTheSameToBothKindsOfDecoder(t *testing.T) {
	key := make([]byte, 256)
	for i := range key {
		key[i] = byte(i)
	}
	for _, decode := range []func(string) (string, error){url.QueryUnescape, url.PathUnescape} {
		if got, err := decode(record.Escape(key)); err != nil || got != string(key) {
			t.Errorf("got %q, %v", got, err)
		}
	}
	if got := record.Escape([]byte("c-17_a.b~ +")); got != "c-17_a.b~%20%2B" {
		t.Errorf("got %q", got)
	}
}

var safeInAHeader = regexp.MustCompile(`^[\w.~%&=-]*$`)

func FuzzHeaderQueryRoundTrip(f *testing.F) {
	f.Add([]byte("a:1|a:2|null|empty:|:|| \r\n:\xff=&+"))
	f.Fuzz(func(t *testing.T, spec []byte) {
		var headers []record.Header
		ordinary := url.Values{}
		for _, part := range strings.SplitN(string(spec), "|", 100) {
			name, value, hasValue := strings.Cut(part, ":")
			if headers = append(headers, nullHeader(name)); hasValue {
				headers[len(headers)-1] = header(name, value)
			}
			if part != "" {
				ordinary.Add(name, value)
			}
		}
		query := string(record.AppendHeaderQuery(nil, headers))
		if !safeInAHeader.MatchString(query) {
			t.Fatalf("%q is not safe in an HTTP header", query)
		}
		if got, err := record.ParseHeaderQuery(query); err != nil || !reflect.DeepEqual(got, headers) {
			t.Fatalf("%q: read %q, %v; want %q", query, got, err, headers)
		}
		if got, err := url.ParseQuery(query); err != nil || !reflect.DeepEqual(got, ordinary) {
			t.Fatalf("%q: net/url read %q, %v; want %q", query, got, err, ordinary)
		}
	})
}

func FuzzParseHeaderQuery(f *testing.F) {
	f.Add("a=1&&b=%2&c=+&")
	f.Add("a=1&&b=%20&c=+&")
	f.Fuzz(func(t *testing.T, query string) {
		headers, err := record.ParseHeaderQuery(query)
		if problem.Is(err, problem.TooLarge) {
			return
		}
		if _, want := url.QueryUnescape(query); (err == nil) != (want == nil) {
			t.Fatalf("got %v, but net/url says %v", err, want)
		}
		written := record.AppendHeaderQuery(nil, headers)
		if again, err := record.ParseHeaderQuery(string(written)); err != nil || !reflect.DeepEqual(again, headers) {
			t.Fatalf("%q: read %q, %v; want %q", written, again, err, headers)
		}
	})
}
