package webhook

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/oncehook/oncehook/internal/delivery"
	"github.com/oncehook/oncehook/internal/recordjson"
)

const (
	// answerBytes is how much is read of a body that is no reply.
	answerBytes = 64 << 10
	quotedBytes = 200
)

var errReplyOff = errors.New(`the webhook answered with a "publish" list, but the subscription's "reply" is false; set it to true, or publish with the token`)

func classOf(status int) delivery.Class {
	switch status {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType, http.StatusUnprocessableEntity:
		return delivery.Rejected
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusMethodNotAllowed, http.StatusTooManyRequests, http.StatusServiceUnavailable:
		return delivery.Unavailable
	}
	switch status / 100 {
	case 2:
		return delivery.Done
	case 3:
		return delivery.Unavailable
	default:
		return delivery.Failed
	}
}

func (w *Webhook) answered(response *http.Response, records int) delivery.Answer {
	class := classOf(response.StatusCode)
	if class == delivery.Done {
		return w.accepted(response)
	}
	body, _ := readUpTo(response, answerBytes)
	answer := delivery.Answer{Class: class, Err: fmt.Errorf("the webhook answered %d%s", response.StatusCode, w.quote(body))}
	if class == delivery.Unavailable {
		answer.RetryAfter = retryAfter(response.Header.Get("Retry-After"), time.Now())
	}
	if response.StatusCode == http.StatusRequestEntityTooLarge {
		answer.Fits = records / 2
	}
	return answer
}

func (w *Webhook) accepted(response *http.Response) delivery.Answer {
	limit := int64(answerBytes)
	if w.spec.Reply {
		limit = w.options.MaxReplyBytes + 1
	}
	body, err := readUpTo(response, limit)
	answer := delivery.Answer{Class: delivery.Done, ReplyBytes: cap(body)}
	switch {
	case err != nil:
		answer.Err = fmt.Errorf("the webhook's answer broke off: %w", err)
	case !w.spec.Reply:
		if recordjson.HasPublishList(body) {
			answer.Err = errReplyOff
		}
	case int64(len(body)) == limit:
		answer.Err = fmt.Errorf("the webhook's reply is over the limit of %d bytes (--max-body)", limit-1)
	default:
		if answer.Publish, err = recordjson.ParseReply(body); err != nil {
			answer.Err = fmt.Errorf("the webhook's reply is malformed: %w", err)
		}
	}
	if answer.Err != nil {
		answer.Class = delivery.Failed
	}
	return answer
}

func readUpTo(response *http.Response, limit int64) ([]byte, error) {
	if length := response.ContentLength; length >= 0 && length <= limit {
		body := make([]byte, length)
		n, err := io.ReadFull(response.Body, body)
		return body[:n], err
	}
	return io.ReadAll(io.LimitReader(response.Body, limit))
}

// quote is the start of an answer, without the secrets that an app may have echoed.
func (w *Webhook) quote(body []byte) string {
	text := strings.TrimSpace(string(body))
	for _, secret := range w.spec.Headers {
		for word := range strings.FieldsSeq(string(secret)) {
			if len(word) > len("Bearer") || word == string(secret) {
				text = strings.ReplaceAll(text, word, "[secret]")
			}
		}
	}
	if text == "" {
		return ""
	}
	return fmt.Sprintf(" with %.*q", quotedBytes, text)
}

// retryAfter reads seconds or a date; anything else asks for no wait.
func retryAfter(value string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(at.Sub(now), 0)
	}
	return 0
}
