package fair

import (
	"time"

	"github.com/ringserve/ringserve/internal/fifo"
)

// maxDownloads bounds the pairs of a client and a file whose repeats are counted.
const maxDownloads = 32768

// repeats counts how much of each large file each client has had. It counts bytes, so the parts of a
// resumed or segmented download add up to one download.
type repeats struct {
	downloads map[recordKey]*downloads
	byLastUse fifo.Queue[*downloads]
}

// downloads is what one client has had of one file in one period.
type downloads struct {
	key       recordKey
	link      fifo.Link[*downloads]
	periodEnd time.Duration
	sent      int64 // By transfers that have ended.
	whole     int   // Transfers of the whole file that are under way.
}

// beginDownload decides whether a claim would be one repeat too many, and otherwise counts it.
//
// A range counts only when it ends, since download managers ask for the rest of the file and drop the
// connection part of the way. Ranges may also exceed the limit by one download, since what a dropped
// connection leaves in buffers is sent twice, and the last download that is allowed must be able to finish.
func (t *Table) beginDownload(m *member, claim *Claim, now time.Duration) (reason Reason, until time.Duration) {
	c, size := m.client, claim.Version.Size
	limit := t.limitsOf(c).FileRepeats
	if limit.Count == 0 || size < LargeTransfer || !c.key.address.IsValid() {
		return Admitted, 0
	}
	d := t.downloadsOf(recordKey{c.key.address, claim.Version}, now+limit.Period, now)
	done := int(d.sent / size)
	if done > limit.Count || claim.isWhole() && done+d.whole >= limit.Count {
		return TooManyRepeats, d.periodEnd
	}
	if claim.isWhole() {
		d.whole++
	}
	m.download = d
	return Admitted, 0
}

func (t *Table) endDownload(m *member, sent int64) {
	d := m.download
	if d == nil {
		return
	}
	m.download = nil
	if m.claim.isWhole() {
		d.whole--
	}
	t.addSent(d, sent)
}

func (t *Table) addSent(d *downloads, sent int64) {
	d.sent += sent
	t.addChange(d.record(sent))
}

func (d *downloads) record(sent int64) Record {
	return Record{Client: d.key.client, File: d.key.file, Used: sent, PeriodEnd: d.periodEnd}
}

// downloadsOf returns the count of the current period, or starts one that ends at periodEnd. It drops
// the least recently used counts that have ended or do not fit.
func (r *repeats) downloadsOf(key recordKey, periodEnd, now time.Duration) *downloads {
	d := r.downloads[key]
	if d != nil {
		d.link.Leave()
	}
	for r.byLastUse.Len() >= maxDownloads || r.byLastUse.Len() > 0 && r.byLastUse.First().periodEnd <= now {
		delete(r.downloads, r.byLastUse.Pop().key)
	}
	if d == nil || d.periodEnd <= now {
		d = &downloads{key: key, periodEnd: periodEnd}
		r.downloads[key] = d
	}
	r.byLastUse.Push(&d.link, d)
	return d
}
