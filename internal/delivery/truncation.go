package delivery

import (
	"fmt"
	"strings"
	"time"

	"github.com/oncehook/oncehook/kafkatx"
)

// keepLeaderEpoch takes over what a stored offset knows about its log.
func (p *partition) keepLeaderEpoch(stored kafkatx.Offset) {
	if stored.TopicID == p.committed.TopicID && stored.Cluster == p.committed.Cluster {
		p.committed.LeaderEpoch = stored.LeaderEpoch
	}
	p.committed.Truncations = stored.Truncations
	p.countTruncations(stored.Truncations)
}

// position is where fetching begins.
func (p *partition) position() kafkatx.Offset { return p.offsetAt(p.window.Reach()) }

// countTruncations gives the records that are written over lost offsets other delivery ids than the lost records had.
func (p *partition) countTruncations(count int64) {
	if p.truncations = count; count > 0 {
		stream, _, _ := strings.Cut(p.stream, "#")
		p.stream = fmt.Sprintf("%s#%d", stream, count)
	}
}

// noteTruncation stops fetching until the window is empty. The records in it are still delivered: Kafka has no other copy.
func (p *partition) noteTruncation(step kafkatx.Fetched) {
	p.session.log.Error("Kafka has lost records that were already fetched; the records written over them will be delivered",
		"topic", p.committed.Topic, "partition", p.committed.Index, "offsets", step.Truncated, "resuming_at", step.Next)
	p.truncation = &step
	p.goBackIfEmpty()
}

// goBackIfEmpty moves the partition back to where its log was truncated, once all that was fetched has committed.
func (p *partition) goBackIfEmpty() {
	if p.truncation == nil || p.window.Unfinished() > 0 || p.uncommitted() {
		return
	}
	p.fetched, p.leaderEpochs, p.truncation = p.truncation.Next, p.truncation.Epochs, nil
	p.countTruncations(p.truncations + 1)
	p.window.Add(nil, p.fetched, time.Now())
	p.session.fetcher.Wake()
}
