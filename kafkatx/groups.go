package kafkatx

import (
	"context"
	"fmt"

	"github.com/IBM/sarama"

	"github.com/oncehook/oncehook/internal/problem"
)

// CheckGroupFree returns a GroupActive problem if anyone but this instance consumes in the group.
func (c *Cluster) CheckGroupFree(ctx context.Context, group, instanceID string) error {
	var description *sarama.GroupDescription
	err := c.asked(ctx, fmt.Sprintf("look up group %q", group), func(ctx context.Context) error {
		err := c.atCoordinator(ctx, coordinatorKey{sarama.CoordinatorGroup, group}, func(b *sarama.Broker) error {
			response, err := b.DescribeGroups(&sarama.DescribeGroupsRequest{Version: 4, Groups: []string{group}})
			if err != nil {
				return err
			}
			if len(response.Groups) != 1 {
				return sarama.ErrIncompleteResponse
			}
			description = response.Groups[0]
			return answer(sarama.KError(description.ErrorCode))
		})
		if codeOf(err) == sarama.ErrGroupIDNotFound {
			return nil
		}
		return err
	})
	if problem.Is(err, problem.KafkaUnavailable) && c.Health() == nil {
		if cure := c.missingLog(ctx, "offsets log", "offsets.topic.replication.factor"); cure != nil {
			return cure
		}
	}
	if err != nil || description == nil {
		return err
	}
	for _, member := range description.Members {
		if member.GroupInstanceId == nil || *member.GroupInstanceId != instanceID {
			return problem.New(problem.GroupActive, "client %q at %s is consuming in group %q; stop it first, or name another group",
				member.ClientId, member.ClientHost, group).At("group")
		}
	}
	return nil
}

// DeleteGroup deletes a group and its offsets. One that still has members is a GroupActive problem.
func (c *Cluster) DeleteGroup(ctx context.Context, group string) error {
	return c.asked(ctx, fmt.Sprintf("delete group %q", group), func(ctx context.Context) error {
		err := c.atCoordinator(ctx, coordinatorKey{sarama.CoordinatorGroup, group}, func(b *sarama.Broker) error {
			response, err := b.DeleteGroups(&sarama.DeleteGroupsRequest{Version: 1, Groups: []string{group}})
			if err != nil {
				return err
			}
			return answer(response.GroupErrorCodes[group])
		})
		switch codeOf(err) {
		case sarama.ErrGroupIDNotFound:
			return nil
		case sarama.ErrNonEmptyGroup:
			return problem.New(problem.GroupActive, "group %q still has members", group)
		default:
			return err
		}
	})
}
