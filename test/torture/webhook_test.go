//go:build torture

package torture

import (
	"encoding/json"
	"math/rand/v2"
	"net/http"

	"github.com/oncehook/oncehook/test/harness"
)

// misdeed is a way for the webhook to fail an attempt once it has published its outputs.
type misdeed struct {
	name   string
	odds   int // one attempt in so many
	answer func(*harness.Delivery) (status int, done bool)
}

var misdeeds = []misdeed{
	{"500", 150, answerWith(http.StatusInternalServerError)},
	{"503", 600, answerWith(http.StatusServiceUnavailable)},
	{"dropped connection", 200, answerWith(0)},
	{"timeout", 2500, func(d *harness.Delivery) (int, bool) {
		<-d.Request.Context().Done()
		return http.StatusOK, true
	}},
	{"refused publish, then 200", 200, func(d *harness.Delivery) (int, bool) {
		if d.Publish(harness.Records(harness.M{"topic": "no-such-topic", "value": 0})).Status == 0 {
			return http.StatusInternalServerError, true // the gateway may not have seen it, and would commit
		}
		return http.StatusOK, true
	}},
	{"413", 30, func(d *harness.Delivery) (int, bool) { return http.StatusRequestEntityTooLarge, len(d.Records) > 1 }},
}

func answerWith(status int) func(*harness.Delivery) (int, bool) {
	return func(*harness.Delivery) (int, bool) { return status, true }
}

type outputRecord struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Value     Output `json:"value"`
}

// webhook sends each input to both topics, tagged with the attempt, and then may fail.
func (p *pipeline) webhook(d *harness.Delivery) int {
	r := p.run
	attempt := r.attempts.Begin()
	random := rand.New(rand.NewPCG(r.seed, attempt))
	outputs, err := p.outputsOf(d, attempt)
	if err != nil || len(outputs) == 0 {
		r.Errorf("%s got a delivery that it cannot use (%v): %.300s", p.name, err, d.Body)
		return http.StatusInternalServerError
	}
	// Some attempts hand over their outputs in two parts, which must still commit as one.
	early := 0
	if random.IntN(10) == 0 {
		early = len(outputs) / fanOut
	}
	staged := early == 0 || stage(d, outputs[:early])
	if p.fields["reply"] == true {
		d.Answer = harness.M{"publish": outputs[early:]}
	} else {
		staged = staged && stage(d, outputs[early:])
	}
	if !staged {
		r.report.misdeeds.add("(a publish failed)")
		return http.StatusInternalServerError
	}
	if status := p.poisonIn(outputs[:len(d.Records)]); status != 0 {
		r.report.misdeeds.add("poison")
		return status
	}
	for _, m := range misdeeds {
		if random.IntN(m.odds) > 0 {
			continue
		}
		if status, done := m.answer(d); done {
			r.report.misdeeds.add(m.name)
			return status
		}
	}
	r.attempts.Succeed(attempt)
	return http.StatusOK
}

func (p *pipeline) outputsOf(d *harness.Delivery, attempt uint64) (outputs []outputRecord, err error) {
	for topic, name := range p.outputs {
		for i, record := range d.Records {
			var input inputValue
			if err := json.Unmarshal(record.Value, &input); err != nil {
				return nil, err
			}
			outputs = append(outputs, outputRecord{
				Topic: name, Partition: outputPartition(record.Partition, topic),
				Value: Output{Offset: record.Offset, ID: input.ID, Attempt: attempt, Index: i, Of: len(d.Records)},
			})
		}
	}
	return outputs, nil
}

func stage(d *harness.Delivery, outputs []outputRecord) bool {
	return d.Publish(harness.M{"records": outputs}).Status == http.StatusAccepted
}
