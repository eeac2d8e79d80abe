package subscription

import "github.com/oncehook/oncehook/internal/problem"

const (
	// UnknownCluster stands for the cluster of offsets that were stored without one, and whose topics are not in the present cluster.
	UnknownCluster = "(unknown)"

	// Adopted takes the place of a topic id in the origins and spans that came from another cluster.
	// Their offsets mean nothing in this cluster, so the group's offsets here say where to go on.
	Adopted = "(adopted)"
)

// OtherCluster is the problem when the stored offsets do not belong to the cluster that the gateway is connected to.
func OtherCluster(stored, connected string) error {
	return problem.New(problem.OtherCluster, "the stored offsets belong to Kafka cluster %s, but --brokers leads to cluster %s; "+
		"correct --brokers, or copy the consumer groups' offsets to this cluster and call POST /v1/cluster/adopt", stored, connected)
}
