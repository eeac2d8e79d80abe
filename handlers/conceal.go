package handlers

import (
	"net/http"
	"regexp"
)

const askMonitor = ` (a key with "monitor" is shown the details)`

// infrastructure is how each message starts that names a broker, the database, a login or a replica's address, and what is shown instead.
// These messages are quoted in other errors, in stored reasons and in other replicas' reports, so only their text identifies them.
var infrastructure = []struct {
	start *regexp.Regexp
	shown string
}{
	{regexp.MustCompile(`Kafka is unreachable at `), "Kafka is unreachable"},
	{regexp.MustCompile(`the gateway cannot connect to Kafka: `), "the gateway cannot connect to Kafka"},
	{regexp.MustCompile(`broker \S+:\d+: `), "a request to a broker failed"},
	{regexp.MustCompile(`the database .+? cannot be used: `), "the database cannot be used"},
	{regexp.MustCompile(`does not answer at its --peer-url: `), "does not answer at its --peer-url"},
	{regexp.MustCompile(`the call to it failed: `), "the call to it failed"},
}

// conceal cuts a message short where it begins to describe the infrastructure, unless the caller may monitor.
func (a *api) conceal(r *http.Request, message string) string {
	for _, private := range infrastructure {
		if at := private.start.FindStringIndex(message); at != nil && !a.guard.mayMonitor(r) {
			message = message[:at[0]] + private.shown + askMonitor
		}
	}
	return message
}
