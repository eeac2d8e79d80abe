package delivery

import (
	"context"
	"errors"

	"github.com/oncehook/oncehook/internal/problem"
	"github.com/oncehook/oncehook/internal/subscription"
	"github.com/oncehook/oncehook/kafkatx"
)

var errNoClusterID = errors.New("the gateway has yet to store the Kafka cluster's id in its database; /readyz says whether both work")

// join stays out of the group on another cluster, because a mirror copies offsets only to a group that has no members.
func (e *Engine) join(ctx context.Context) (*kafkatx.Session, error) {
	id, err := e.shared.Cluster.ID(ctx)
	if err != nil {
		return nil, err
	}
	if id == e.config.ClusterID {
		group, err := e.member.Join(ctx)
		if err != nil {
			return nil, err
		}
		if id = group.ClusterID(); id == e.config.ClusterID {
			return group, nil
		}
	}
	return nil, subscription.OtherCluster(e.config.ClusterID, id)
}

// bars reports whether an error keeps an engine out of its group until a person acts.
func bars(err error) bool {
	return problem.Is(err, problem.OtherCluster) || errors.Is(err, kafkatx.ErrForeignMember)
}

// barred says why the engine must stay out of its group, or is nil.
func (e *Engine) barred() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if bars(e.trouble) {
		return e.trouble
	}
	return nil
}

// describeBarred shows every known partition as blocked, if the engine is barred.
func (e *Engine) describeBarred(r *subscription.Report) {
	cause := e.barred()
	if cause == nil {
		return
	}
	r.Note(subscription.Blocked, cause)
	for _, p := range e.origins.partitions() {
		r.Partitions = append(r.Partitions, subscription.Holding{Partition: p, BlockedOn: &subscription.Obstacle{Offset: noOffset, Error: cause.Error()}})
	}
}
