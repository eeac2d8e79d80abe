package delivery

import (
	"fmt"
	"net/http"

	"github.com/oncehook/oncehook/internal/subscription"
)

// minAlike is how many requests in a row must get one status before the reason mentions it.
const minAlike = 3

// alikeFailures is the latest requests, if all of them got one error status that is charged to their records.
type alikeFailures struct {
	status   int
	requests int
	first    subscription.Place
	several  bool // they were not all for the first record
}

func (a *alikeFailures) add(attempt *subscription.Attempt) {
	switch {
	case attempt.Class == subscription.Unavailable || attempt.Status < http.StatusMultipleChoices || attempt.Refused != "":
		*a = alikeFailures{}
	case attempt.Status != a.status:
		*a = alikeFailures{status: attempt.Status, requests: 1, first: attempt.Place}
	default:
		a.requests++
		a.several = a.several || attempt.Place != a.first
	}
}

// hint is nil unless the endpoint is the likelier fault. One record that keeps failing says nothing
// about the endpoint, unless the status is one that proxies give.
func (a *alikeFailures) hint() error {
	if a.requests < minAlike || !a.several && a.status != http.StatusBadGateway && a.status != http.StatusGatewayTimeout {
		return nil
	}
	return fmt.Errorf(`every request fails alike: the last %d all got %d; if the fault is in the webhook or a proxy and not in `+
		`the records, set retry.statuses to {"%[2]d": "unavailable"}, which spends no attempt and writes no dead letter`, a.requests, a.status)
}
