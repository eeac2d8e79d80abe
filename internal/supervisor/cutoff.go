package supervisor

import "github.com/oncehook/oncehook/internal/node"

// dropDeleted stops the subscriptions and tables that were deleted while this replica could not reach the store.
// Any other change needs no such help: the replicas that run the newer version get all the partitions.
func (s *Supervisor) dropDeleted(inventory node.Inventory) {
	s.dropIf(func(r *runner) bool { return inventory.Deleted(r.sub.ID, r.config.Stamp) }, s.remove)
	s.Tables.dropIf(func(r *tableRunner) bool { return inventory.Deleted(r.table.ID, r.stamp) }, func(r *tableRunner) {
		s.Copies.Drop(r.table.Name)
		s.Tables.dismiss(r.table.Name)
		s.Metrics.ForgetTable(r.table.Name)
	})
}

// dropIf begins to remove the runners that are deleted. It leaves a name that is busy to the next call.
func (ro *roster[R]) dropIf(deleted func(R) bool, remove func(R)) {
	ro.mu.Lock() // held throughout, so that close cannot be waiting for catching yet
	defer ro.mu.Unlock()
	for name, r := range ro.runners {
		if ro.closed || !deleted(r) {
			continue
		}
		if unlock, free := ro.applying.tryLock(name); free {
			ro.catching.Go(func() {
				defer unlock()
				remove(r)
				ro.log.Warn("stopped: the database cannot be reached, and another replica reports the deletion", ro.kind, name)
			})
		}
	}
}
