package subscription

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/oncehook/oncehook/internal/topic"
)

func holding(node string, state State, reason string, partitions ...int32) Report {
	r := Report{Node: node, Stamp: 5, State: state, Reason: reason}
	for _, index := range partitions {
		r.Partitions = append(r.Partitions, Holding{Partition: topic.Partition{Topic: "orders", Index: index}})
	}
	return r
}

func TestStatusIsTheWorstOfTheReplicas(t *testing.T) {
	a, b := holding("a", Running, "", 0), holding("b", Running, "", 1)
	paused := func(r Report, stamp int64) Report { r.Paused, r.Stamp = true, stamp; return r }
	halting := a
	halting.Halts = true
	silent := Report{Node: "b", Silent: true, Reason: "b is silent"}
	for name, test := range map[string]struct {
		reports []Report
		want    string
	}{
		"all well":                {[]Report{a, b}, "running: "},
		"one is blocked":          {[]Report{holding("a", Retrying, "500", 0), holding("b", Blocked, "poison", 1)}, `blocked: replica "b": poison`},
		"alone":                   {[]Report{holding("a", Retrying, "500", 0, 1)}, "retrying: 500"},
		"a dead one's partition":  {[]Report{a}, "starting: 1 of its 2 partitions are waiting for the group to give them to a replica"},
		"a silent one's":          {[]Report{a, silent}, "starting: b is silent"},
		"paused everywhere":       {[]Report{paused(a, 6), paused(b, 6)}, "paused: "},
		"one has not heard":       {[]Report{a, paused(b, 6)}, "pausing: "},
		"one is draining":         {[]Report{b, halting}, "pausing: "},
		"one may still deliver":   {[]Report{paused(a, 6), silent}, "pausing: b is silent"},
		"one has not resumed yet": {[]Report{paused(a, 4), b}, "running: "},
	} {
		status := Summarize(test.reports, &Progress{Partitions: []PartitionStatus{{Topic: "orders"}, {Topic: "orders", Partition: 1}}}, nil)
		status.NoteUnread()
		if got := fmt.Sprintf("%s: %s", status.State, status.Reason); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestWithoutKafkaTheStatusListsWhatTheReplicasHold(t *testing.T) {
	b := holding("b", Blocked, "poison", 1)
	b.Partitions[0].BlockedOn = &Obstacle{Offset: 7}
	status := Summarize([]Report{holding("a", Running, "", 0), b}, nil, errors.New("no broker"))
	if p := status.Partitions; status.Lag != nil || status.Lost != nil || len(p) != 2 || p[0].Node != "a" || p[1].Node != "b" || p[1].BlockedOn.Offset != 7 {
		t.Errorf("the status is %+v", status)
	}
}

func TestTotalIsUnknownIfAnyPartIs(t *testing.T) {
	number := func(n int64) *int64 { return &n }
	known := PartitionStatus{Topic: "orders", Lag: number(5), Expiring: number(2), Lost: number(1)}
	ahead := PartitionStatus{Topic: "orders", Partition: 1, Committed: number(9), End: number(4), Lag: number(0), Expiring: number(0), Lost: number(0)}
	blocked := holding("a", Blocked, "beyond the log", 1)
	blocked.Partitions[0].BlockedOn = &Obstacle{Offset: 9}
	for name, test := range map[string]struct {
		report   Report
		progress Progress
		want     string
	}{
		"all known":                  {Report{}, Progress{Partitions: []PartitionStatus{known, known}}, "[10,4,2]"},
		"one offset is unknown":      {Report{}, Progress{Partitions: []PartitionStatus{{}, known}}, "[null,null,null]"},
		"one retention is unknown":   {Report{}, Progress{Partitions: []PartitionStatus{known, {Lag: number(1), Lost: number(0)}}}, "[6,null,1]"},
		"a topic is missing":         {Report{}, Progress{Partitions: []PartitionStatus{known}, TopicMissing: true}, "[null,null,null]"},
		"blocked beyond the log":     {blocked, Progress{Partitions: []PartitionStatus{known, ahead}}, "[null,null,1]"},
		"behind an open transaction": {holding("a", Running, "", 1), Progress{Partitions: []PartitionStatus{known, ahead}}, "[5,2,1]"},
	} {
		status := Summarize([]Report{test.report}, &test.progress, nil)
		if got, _ := json.Marshal([]*int64{status.Lag, status.Expiring, status.Lost}); string(got) != test.want {
			t.Errorf("%s: lag, expiring and lost are %s, want %s", name, got, test.want)
		}
	}
}

func TestStatusHasEveryReplicasOutputTopicsOnce(t *testing.T) {
	reports := []Report{{PublishedTo: []string{"invoices", "audit"}}, {Silent: true}, {PublishedTo: []string{"refunds", "invoices"}}}
	if got := fmt.Sprint(Summarize(reports, nil, nil).PublishedTo); got != "[audit invoices refunds]" {
		t.Errorf("got %s", got)
	}
}
