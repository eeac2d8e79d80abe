package store

import (
	"testing"

	"github.com/oncehook/oncehook/internal/access"
)

func TestInventoryTellsADeletionButNeverALaterCreation(t *testing.T) {
	for store := range backends(t) {
		must(t, store.AddKey(t.Context(), access.Key{Caller: access.Caller{ID: "key", Name: "team"}}))
		_, keyRevision, err := store.Keys(t.Context(), -1)
		must(t, err)
		older, err := store.Inventory(t.Context(), -1)
		must(t, err)
		must(t, store.Save(t.Context(), sample("billing"), nil))
		billing, err := store.Load(t.Context(), "billing")
		must(t, err)
		if older.Deleted(billing.ID, billing.Stamp) {
			t.Error("an inventory from before a subscription was created says that it is deleted")
		}

		_, err = store.DeleteKey(t.Context(), "team")
		must(t, err)
		newer, err := store.Inventory(t.Context(), older.Revision)
		if must(t, err); !newer.Deleted("key", keyRevision) || newer.Deleted(billing.ID, billing.Stamp) {
			t.Errorf("with only the key deleted, the inventory is %v", newer)
		}

		must(t, store.Delete(t.Context(), "billing"))
		empty, err := store.Inventory(t.Context(), newer.Revision)
		if must(t, err); !empty.Deleted(billing.ID, billing.Stamp) {
			t.Errorf("with everything deleted, the inventory is %v", empty)
		}
	}
}
