package webhook

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/oncehook/oncehook/internal/record"
)

// eventRecord has headers such as "ce_id=1".
func eventRecord(value string, headers ...string) *record.Record {
	r := &record.Record{Topic: "t", Value: []byte(value)}
	for _, header := range headers {
		name, text, _ := strings.Cut(header, "=")
		r.Headers = append(r.Headers, record.Header{Key: []byte(name), Value: []byte(text)})
	}
	return r
}

func binaryEvent(headers ...string) *record.Record {
	return eventRecord("data", append([]string{"ce_specversion=1.0", "ce_id=i", "ce_source=/s", "ce_type=t"}, headers...)...)
}

func structuredEvent(members string) *record.Record {
	return eventRecord(`{"specversion":"1.0","id":"i","source":"/s","type":"t"`+members+"}", "Content-Type=Application/CloudEvents+JSON; charset=UTF-8")
}

func TestEventKeepsItsLegalAttributesAndItsData(t *testing.T) {
	const required = "Ce-Id=i Ce-Source=/s Ce-Specversion=1.0 Ce-Type=t"
	for _, c := range []struct {
		record        *record.Record
		headers, body string
	}{
		{binaryEvent(), "", "data"},
		{binaryEvent("content-type=application/avro", "ce_datacontenttype=a/b"), "Content-Type=application/avro", "data"},
		{binaryEvent(`ce_subject=a "5%" €/+`), "Ce-Subject=a%20%225%25%22%20%E2%82%AC/+", "data"},
		{binaryEvent("ce_x=1", "ce_x=2"), "Ce-X=2", "data"},
		{binaryEvent("ce_Up=1", "ce_a-b=1", "ce_=1", "ce_data=1", "ce_a\r\nb=1", "host=1"), "", "data"},
		{binaryEvent("ce_a=1\r\nHost: b", "ce_b=\xc0\xa0", "ce_time=noon", "ce_dataschema=relative", "content-type=a/b;\nc=d"), "", "data"},
		{structuredEvent(`,"data":{"id": 9007199254740993}`), "Content-Type=application/json", `{"id": 9007199254740993}`},
		{structuredEvent(`,"data":"a","datacontenttype":"a/b+json"`), "Content-Type=a/b+json", `"a"`},
		{structuredEvent(`,"data":"<a>\n","datacontenttype":"text/xml"`), "Content-Type=text/xml", "<a>\n"},
		{structuredEvent(`,"data":null`), "Content-Type=application/json", "null"},
		{structuredEvent(`,"data":{},"datacontenttype":"application/cloudevents+json"`), "Content-Type=application/json", "{}"},
		{structuredEvent(`,"data_base64":"AP8="`), "", "\x00\xff"},
		{structuredEvent(`,"n":-1,"ok":true,"subject":null,"list":[1]`), "Ce-N=-1 Ce-Ok=true", ""},
	} {
		header := http.Header{"Content-Type": bytesType}
		body := describeEvent(header, c.record)
		var got []string
		for _, name := range slices.Sorted(maps.Keys(header)) {
			got = append(got, name+"="+strings.Join(header[name], ","))
		}
		if want := slices.Sorted(strings.FieldsSeq(required + " " + c.headers)); !slices.Equal(got, want) || string(body) != c.body {
			t.Errorf("%q %q: got %s and %q, want %s and %q", c.record.Headers, c.record.Value, got, body, want, c.body)
		}
	}
}

func TestBrokenEventBecomesTheDataOfANewOne(t *testing.T) {
	for _, r := range []*record.Record{
		eventRecord("data", "ce_id=i", "ce_source=/s", "ce_type=t"),
		eventRecord("data", "ce_specversion=7", "ce_id=i", "ce_source=/s", "ce_type=t"),
		eventRecord("\x00", "content-type=application/cloudevents+avro"),
		eventRecord("[]", "content-type=application/cloudevents-batch+json"),
		structuredEvent(`,"id":""`),
		structuredEvent(`,"data_base64":"?"`),
		structuredEvent(`,"data_base64":"AA==","data":1`),
		structuredEvent(","),
	} {
		header := http.Header{}
		body := describeEvent(header, r)
		if header.Get("Ce-Type") != recordEventType || string(body) != string(r.Value) || !isDataType(header.Get("Content-Type")) {
			t.Errorf("%q %q: got %v and %q", r.Headers, r.Value, header, body)
		}
	}
}

func TestEventIDSurvivesARedriveAndNotARecreatedTopic(t *testing.T) {
	original := record.Record{Partition: 1, Offset: 23, Key: []byte("k"), Value: []byte("v")}
	redriven := original
	redriven.Timestamp = time.Now()
	if eventID(&original) != eventID(&redriven) {
		t.Error("the id depends on the timestamp")
	}
	seen := map[string]bool{}
	for _, r := range []record.Record{
		original,
		{Partition: 12, Offset: 3, Key: original.Key, Value: original.Value},
		{Partition: 1, Offset: 23, Key: original.Key, Value: []byte("w")},
		{Partition: 1, Offset: 23, Value: []byte("kv")},
		{Partition: 1, Offset: 23, Value: []byte{}},
		{Partition: 1, Offset: 23},
	} {
		if id := eventID(&r); seen[id] {
			t.Errorf("%+v has the id of another", r)
		} else {
			seen[id] = true
		}
	}
}

func FuzzRecordNeverBreaksOrReplacesAHeader(f *testing.F) {
	f.Add("ce_own", "other", "key")
	f.Add("ce_a\n", "\r\n", "\xff")
	f.Add("content-type", "application/cloudevents+json", `{"specversion":"1.0","id":"\n","source":"s","type":"t","own":1}`)
	f.Fuzz(func(t *testing.T, name, value, content string) {
		for _, r := range []*record.Record{binaryEvent(), eventRecord("")} {
			r.Key, r.Value = []byte(content), []byte(content)
			r.Headers = append(r.Headers, record.Header{Key: []byte(name), Value: []byte(value)})
			header := http.Header{"Ce-Own": {"kept"}}
			describeEvent(header, r)
			for name, values := range header {
				if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(values[0]) || name != "Content-Type" && !strings.HasPrefix(name, "Ce-") {
					t.Errorf("the header %q: %q", name, values)
				}
			}
			if fmt.Sprint(header["Ce-Own"]) != "[kept]" || header.Get("Ce-Id") == "" {
				t.Errorf("the headers are %q", header)
			}
		}
	})
}
