//go:build upgrade

package upgrade

import (
	"fmt"

	"github.com/oncehook/oncehook/test/harness"
)

// change makes things through one replica, and changes them through another of the other version. All must follow.
func (r *roll) change(first, second *replica) {
	r.Helper()
	r.patch(first, r.pipelines[0])
	r.patch(second, r.pipelines[0])
	second.Must(202, "POST", "/v1/subscriptions/"+r.pipelines[1].name+"/dead-letters/redrive", nil)
	r.changeKey(first, second)
	r.changeTable(first, second)
	r.changeSubscription(first, second)
}

func (r *roll) patch(through *replica, p *pipeline) {
	r.Helper()
	change := r.Name()
	through.Must(200, "PATCH", "/v1/subscriptions/"+p.name, M{"headers": M{changeHeader: change}})
	for _, id := range nodeIDs {
		p.changesSeen.awaitMore(r.Rig, change+" from "+id, 1)
	}
}

func (r *roll) changeKey(first, second *replica) {
	r.Helper()
	name := r.Name()
	key := first.Must(201, "POST", "/v1/keys", M{"name": name, "read": []string{r.pipelines[0].input}}).Get("key")
	path := "/v1/topics/" + r.pipelines[0].input
	r.awaitEverywhere(200, path, "Authorization", "Bearer "+key)
	second.Must(204, "DELETE", "/v1/keys/"+name, nil)
	r.awaitEverywhere(401, path, "Authorization", "Bearer "+key)
}

func (r *roll) changeTable(first, second *replica) {
	r.Helper()
	rows, path := r.Topic(1, "cleanup.policy=compact"), "/v1/tables/"+r.Name()
	r.Produce(harness.Numbered(rows, 0, 2, 2)...)
	first.Must(201, "PUT", path, M{"topic": rows})
	r.awaitEverywhere(200, path+"/record?key=k0")
	second.Must(200, "PUT", path, M{"topic": rows, "check": "value.n > 0"})
	r.awaitEverywhere(404, path+"/record?key=k0")
	r.awaitEverywhere(200, path+"/record?key=k1")
}

// changeSubscription takes a new subscription through a pause, a replay and its deletion.
func (r *roll) changeSubscription(first, second *replica) {
	r.Helper()
	in, out := r.Topic(partitions), r.Topic(1)
	name := first.Subscribe(in, r.Copier(out), nil)
	path := "/v1/subscriptions/" + name
	second.AwaitSpread(name, nodeIDs...)
	for partition := range partitions {
		r.ProduceTo(int32(partition), harness.Numbered(in, partition, partition+1, 1)...)
	}
	r.AwaitCommitted(name, partitions)
	second.Must(200, "POST", path+"/pause", nil)
	first.AwaitStatus(name, "state", "paused")
	second.AwaitStatus(name, "state", "paused")
	second.Must(200, "POST", path+"/seek", M{"to": "earliest"})
	first.Must(200, "POST", path+"/resume", nil)
	r.Await(out, 2*partitions)
	first.AwaitStatus(name, "lag", "0")
	second.Must(204, "DELETE", path, nil)
	r.awaitEverywhere(404, path+"/status")
	r.Equal("the outputs of a replay", sortedNumbers(r.Rig, out), "[0 0 1 1 2 2]")
}

func (r *roll) awaitEverywhere(status int, path string, headers ...string) {
	r.Helper()
	for i, one := range r.replicas {
		r.Eventually(func() error {
			if reply := one.Call("GET", path, nil, headers...); reply.Status != status {
				return fmt.Errorf("GET %s at the %s replica %s: got %s, want %d", path, one.version(), nodeIDs[i], reply, status)
			}
			return nil
		})
	}
}
