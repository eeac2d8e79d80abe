package handlers

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/oncehook/oncehook/internal/problem"
	"github.com/oncehook/oncehook/internal/topic"
)

func FuzzAQueryReadsAsNetURLReadsIt(f *testing.F) {
	for _, seed := range []string{"", "key=", "key", "key=a+b%00%ff&txn=required", "key=1&key=2", "key=%", "kye=1", "&&key==&", "key=a;b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		if err := query(raw).check(rawPublishParameters); err != nil {
			if !problem.Is(err, problem.InvalidRequest) {
				t.Fatalf("refused with %v", err)
			}
			return
		}
		values, err := url.ParseQuery(strings.ReplaceAll(raw, ";", "%3B"))
		if err != nil {
			t.Fatalf("accepted what net/url refuses: %v", err)
		}
		for _, name := range rawPublishParameters {
			if got, given := query(raw).get(name); got != values.Get(name) || given != values.Has(name) || len(values[name]) > 1 {
				t.Fatalf("%s is %q (%t), want %q", name, got, given, values[name])
			}
			values.Del(name)
		}
		if len(values) > 0 {
			t.Fatalf("ignored %v", values)
		}
	})
}

func FuzzACursorIsRefusedOrNamesARealPlace(f *testing.F) {
	for _, seed := range []string{"records/t/0/0/false", "records/t/3/41/true", "records/t/-1/0/true", "records/t/2147483648/0/true", "records/u/0/0/true", "topics/t"} {
		f.Add(seed, "")
	}
	f.Add("", "partition=1&offset=9223372036854775807&limit=1000&encoding=text")
	f.Add("", "cursor=%%%")
	f.Fuzz(func(t *testing.T, inside, rest string) {
		q := query(rest)
		if list, place, found := strings.Cut(inside, "/"); found {
			q = query("cursor=" + makeCursor(list, place) + "&" + rest)
		}
		w, err := parseWalk("records", "t", q)
		if err == nil {
			err = w.fit(make([]topic.Range, 4), q)
		}
		if err != nil {
			if !problem.Is(err, problem.InvalidRequest) {
				t.Fatalf("refused with %v", err)
			}
			return
		}
		if w.partition < 0 || w.partition > 3 || w.offset < 0 || w.limit < 1 || w.limit > maxLimit {
			t.Fatalf("accepted %+v", w)
		}
		again, err := parseWalk("records", "t", query("cursor="+makeCursor("records/t", w.String())))
		if err != nil || again.position != w.position {
			t.Fatalf("%v came back as %v, %v", w.position, again, err)
		}
	})
}

func FuzzAnIdempotencyKeyIsTheSameQuoted(f *testing.F) {
	for _, seed := range []string{"order-17", `"`, `a"b\c`, `\`, ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, key string) {
		quoted := `"` + strings.NewReplacer(`"`, `\"`, `\`, `\\`).Replace(key) + `"`
		got, err := idempotencyKey([]string{quoted})
		if legal := key != "" && len(key) <= maxIdempotencyKey; legal != (err == nil) || legal && got != key {
			t.Fatalf("%s reads as %q, %v", quoted, got, err)
		}
	})
}

func FuzzATopicRequestIsRefusedOrLegal(f *testing.F) {
	for _, seed := range []string{
		`{"name":"t","partitions":3,"replication_factor":1,"config":{"a":"b","c":1,"d":true}}`,
		`{"name":"t","config":{"a":null}}`, `{"name":".."}`, `{"name":"t","partitions":0}`, `{"Name":"t"}`, `[`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		request, err := parseTopicRequest(body)
		if err != nil && !problem.Is(err, problem.InvalidRequest) {
			t.Fatalf("refused with %v", err)
		}
		if err == nil && (topic.ValidName(request.Name) != nil || request.Partitions < 0 || request.ReplicationFactor < 0) {
			t.Fatalf("accepted %+v", request)
		}
	})
}

func TestAFingerprintKeepsItsPartsApart(t *testing.T) {
	seen := map[[32]byte][4]string{}
	for _, parts := range [][4]string{{"ab", "", "", ""}, {"a", "b", "", ""}, {"", "ab", "", ""}, {"", "a", "b", ""}, {"", "", "a", "b"}, {"", "", "", "ab"}, {}} {
		r := &http.Request{URL: &url.URL{Path: parts[0], RawQuery: parts[1]}, Header: http.Header{recordHeadersHeader: {parts[2]}}}
		fingerprint := fingerprintOf(r, publication{body: []byte(parts[3])})
		if other, clash := seen[fingerprint]; clash {
			t.Errorf("%q and %q have one fingerprint", parts, other)
		}
		seen[fingerprint] = parts
	}
}
