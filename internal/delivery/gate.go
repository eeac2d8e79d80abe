package delivery

import (
	"math/rand/v2"
	"time"

	"github.com/oncehook/oncehook/internal/subscription"
)

// maxRetryAfter keeps one mistaken answer from parking a subscription for days.
const maxRetryAfter = 10 * time.Minute

// gate spares a handler that is unavailable: it closes, lets one probe through, and then one more
// request for each answer, which doubles them with every round trip.
type gate struct {
	retry subscription.Retry
	most  int

	allowed     int // requests in flight
	closedUntil time.Time
	alarm       alarm
	failures    int
	cause       error
	round       int // requests that began before the gate last closed say nothing new
}

func (g *gate) observe(round int, answer *Answer, now time.Time) {
	if answer.Class == subscription.Unavailable {
		g.closeUntil(now.Add(min(answer.RetryAfter, maxRetryAfter)))
	}
	switch {
	case round != g.round:
	case answer.Class == subscription.Unavailable:
		g.round++
		g.failures++
		g.allowed, g.cause = 1, answer.Err
		g.closeUntil(now.Add(backoff(g.retry, g.failures)))
	default:
		g.allowed, g.failures, g.cause = min(g.allowed+1, g.most), 0, nil
	}
}

func (g *gate) closeUntil(at time.Time) {
	if at.After(g.closedUntil) {
		g.closedUntil = at
	}
}

func backoff(retry subscription.Retry, failures int) time.Duration {
	return retry.Backoff(failures, rand.Float64())
}
