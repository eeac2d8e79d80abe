package webhook

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/oncehook/oncehook/internal/record"
)

const eventMediaType = "application/cloudevents"

// eventIn returns the event that a record holds by the CloudEvents Kafka binding, if it holds a whole one.
func eventIn(r *record.Record) (event, bool) {
	e := event{attributes: map[string]string{}, data: r.Value}
	switch contentType := contentTypeOf(r); {
	case !strings.HasPrefix(mediaTypeOf(contentType), eventMediaType):
		for _, header := range r.Headers {
			if name, found := bytes.CutPrefix(header.Key, []byte("ce_")); found && header.Value != nil {
				e.set(string(name), string(header.Value))
			}
		}
		e.set(dataContentType, contentType)
	case !e.readJSON(r.Value):
		return event{}, false
	}
	missing := func(name string) bool { return e.attributes[name] == "" }
	return e, !slices.ContainsFunc([]string{"specversion", "id", "source", "type"}, missing)
}

// readJSON reads the JSON event format. The data keeps its bytes: it is never decoded and written again.
func (e *event) readJSON(document []byte) bool {
	var members map[string]json.RawMessage
	if json.Unmarshal(bytes.TrimPrefix(document, []byte("\uFEFF")), &members) != nil {
		return false
	}
	for name, raw := range members {
		if isAttributeName(name) {
			if value, ok := scalar(raw); ok {
				e.set(name, value)
			}
		}
	}
	data, encoded := members["data"], members["data_base64"]
	switch {
	case encoded != nil && string(encoded) != "null":
		text, isText := scalar(encoded)
		decoded, err := base64.StdEncoding.DecodeString(text)
		e.data = decoded
		return isText && err == nil && (data == nil || string(data) == "null")
	case data == nil:
		e.data = nil
		return true
	}
	e.data, e.attributes[dataContentType] = data, cmp.Or(e.attributes[dataContentType], jsonType[0])
	if media := mediaTypeOf(e.attributes[dataContentType]); !strings.HasSuffix(media, "/json") && !strings.HasSuffix(media, "+json") {
		if text, ok := scalar(data); ok || string(data) == "null" {
			e.data = []byte(text)
		}
	}
	return true
}

// scalar is the string form of a JSON string, number or boolean.
func scalar(raw json.RawMessage) (text string, ok bool) {
	switch raw[0] {
	case '"':
		err := json.Unmarshal(raw, &text)
		return text, err == nil
	case '{', '[', 'n':
		return "", false
	}
	return string(raw), true
}

func contentTypeOf(r *record.Record) string {
	for _, header := range slices.Backward(r.Headers) {
		if bytes.EqualFold(header.Key, []byte("content-type")) {
			return string(header.Value)
		}
	}
	return ""
}

func mediaTypeOf(contentType string) string {
	media, _, _ := strings.Cut(contentType, ";")
	return strings.ToLower(strings.TrimSpace(media))
}
