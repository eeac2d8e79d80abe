package store

import (
	"testing"

	"github.com/oncehook/oncehook/internal/subscription"
)

func TestAdoptionOutranksEveryStoredOffsetAndRestartsEveryEngine(t *testing.T) {
	for store := range backends(t) {
		sub, rows := sample("billing"), sampleTable()
		recreated := sought(4, origin("orders", 0, 9))
		recreated.TopicID = "second"
		must(t, store.NameCluster(t.Context(), "", "a"))
		must(t, store.Save(t.Context(), sub, origins(committed(origin("orders", 0, 5)), recreated, origin("orders", 1, 6))))
		must(t, store.SaveTable(t.Context(), rows, origins(sought(7, origin("people", 0, 1)))))
		must(t, store.ChangeSpans(t.Context(), sub.Name, replaceWith(
			subscription.Span{Topic: "dead", TopicID: "first", Floor: 3, End: 3},
			subscription.Span{Topic: "dead", TopicID: "first", Partition: 1, End: 4},
		)))
		before, err := store.Load(t.Context(), sub.Name)
		must(t, err)

		must(t, store.AdoptCluster(t.Context(), "a", "b"))
		must(t, store.AdoptCluster(t.Context(), "a", "ignored"))
		must(t, store.AdoptCluster(t.Context(), "b", "c"))

		adopted := func(topic string, partition int32, epoch int64) subscription.Origin {
			return subscription.Origin{Topic: topic, TopicID: subscription.Adopted, Partition: partition, Offset: -1, Epoch: epoch}
		}
		wantOrigins(t, store, sub.ID, adopted("orders", 0, 6), adopted("orders", 1, 2))
		wantSpans(t, store, sub.Name, subscription.Span{Topic: "dead", TopicID: subscription.Adopted, Started: true})
		after, err := store.Load(t.Context(), sub.Name)
		must(t, err)
		table, err := store.LoadTable(t.Context(), rows.Name)
		must(t, err)
		if after.ClusterID != "c" || table.ClusterID != "c" || after.Stamp <= before.Stamp || table.Stamp != after.Stamp || table.Origins[0] != adopted("people", 0, 9) {
			t.Errorf("after the adoption, the subscription is %+v and the table %+v", after, table)
		}
	}
}

func TestOffsetTopicsAreThoseOfTheStoredOrigins(t *testing.T) {
	for store := range backends(t) {
		orders := origin("orders", 0, 5)
		must(t, store.Save(t.Context(), sample("billing"), origins(orders)))
		topics, inUse, err := store.OffsetTopics(t.Context())
		must(t, err)
		if len(topics) != 1 || topics[0] != (TopicRef{"orders", orders.TopicID}) || !inUse {
			t.Errorf("got %v, in use: %t", topics, inUse)
		}
	}
}
