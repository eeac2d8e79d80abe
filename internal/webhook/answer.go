package webhook

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/oncehook/oncehook/internal/delivery"
	"github.com/oncehook/oncehook/internal/recordjson"
	"github.com/oncehook/oncehook/internal/subscription"
)

// answerBytes is how much is kept of a body that is no reply.
const answerBytes = 64 << 10

var (
	errReplyOff = errors.New(`the webhook answered with a "publish" list, but the subscription's "reply" is false; set it to true, or publish with the token`)
	errCutShort = errors.New("the webhook announced a JSON reply, and closed the connection before its first byte; for no outputs, answer {} or send Content-Length: 0")
)

func (w *Webhook) classOf(status int) subscription.Class {
	if class, overridden := w.spec.Retry.Statuses[status]; overridden {
		return class
	}
	switch status {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType, http.StatusUnprocessableEntity:
		return subscription.Rejected
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusMethodNotAllowed, http.StatusTooManyRequests, http.StatusServiceUnavailable:
		return subscription.Unavailable
	}
	switch status / 100 {
	case 2:
		return subscription.Done
	case 3:
		return subscription.Unavailable
	default:
		return subscription.Failed
	}
}

func (w *Webhook) answered(response *http.Response, sent http.Header, records int) delivery.Answer {
	class := w.classOf(response.StatusCode)
	if class == subscription.Done {
		return w.accepted(response, sent)
	}
	body, _, _ := w.readBody(response, answerBytes)
	answer := delivery.Answer{Class: class, Status: response.StatusCode, Excerpt: w.masker.excerpt(body, sent)}
	if answer.Err = fmt.Errorf("the webhook answered %d", answer.Status); answer.Excerpt != "" {
		answer.Err = fmt.Errorf("%w with %q", answer.Err, answer.Excerpt)
	}
	if hint := headerHint(answer.Status, sent); hint != "" {
		answer.Err = fmt.Errorf("%w%s", answer.Err, hint)
	}
	if class == subscription.Unavailable {
		answer.RetryAfter = retryAfter(response.Header.Get("Retry-After"), time.Now())
	}
	if response.StatusCode == http.StatusRequestEntityTooLarge {
		answer.Fits = records / 2
	}
	return answer
}

func (w *Webhook) accepted(response *http.Response, sent http.Header) delivery.Answer {
	limit := int64(answerBytes)
	if w.spec.Reply {
		limit = w.options.MaxReplyBytes + 1
	}
	body, rest, err := w.readBody(response, limit)
	answer := delivery.Answer{Class: subscription.Done, Status: response.StatusCode, Excerpt: w.masker.excerpt(body, sent), ReplyBytes: cap(body)}
	var hasList bool
	if err == nil && !w.spec.Reply && len(body) > 0 {
		hasList, err = w.findPublishList(io.MultiReader(bytes.NewReader(body), rest))
	}
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case hasList:
		answer.Err = errReplyOff
	case tooLarge && !w.spec.Reply:
		answer.Err = fmt.Errorf(`the webhook's answer is over the limit of %d bytes (--max-body), and the rest may hold a "publish" list`, w.options.MaxReplyBytes)
	case tooLarge, w.spec.Reply && int64(len(body)) == limit:
		answer.Err = fmt.Errorf("the webhook's reply is over the limit of %d bytes (--max-body)", w.options.MaxReplyBytes)
	case err != nil && isTLSFailure(err):
		return unavailable(fmt.Errorf("TLS to the webhook failed: %w%s", err, tlsHint(err)))
	case err != nil:
		answer.Err = fmt.Errorf("the webhook's answer cannot be read: %w", err)
	case !w.spec.Reply:
	case mayBeCutShort(response, body):
		answer.Err = errCutShort
	default:
		if answer.Publish, err = recordjson.ParseReply(body); err != nil {
			answer.Err = fmt.Errorf("the webhook's reply is malformed: %w", err)
		}
	}
	if answer.Err != nil {
		answer.Class, answer.Err = subscription.Failed, w.masker.error(answer.Err, sent)
	}
	return answer
}

// findPublishList reads as much as a reply may have. A JSON object that is longer still is an error.
func (w *Webhook) findPublishList(body io.Reader) (bool, error) {
	limited := &io.LimitedReader{R: body, N: w.options.MaxReplyBytes + 1}
	found, unfinished, err := recordjson.FindPublishList(limited)
	if unfinished && limited.N == 0 {
		err = &http.MaxBytesError{Limit: w.options.MaxReplyBytes}
	}
	return found, err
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
