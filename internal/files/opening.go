package files

import (
	"bytes"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/fifo"
	"github.com/ringserve/ringserve/internal/loop"
)

// An Opening waits for one look-up at a time on behalf of the caller that embeds it.
// A caller that needs several at once has several Openings.
type Opening struct {
	table *Table
	task  *loop.Task

	// AskedIn is the loop's intake in which the request that is being served arrived. Open only
	// gives the results of look-ups that began no earlier.
	AskedIn uint64

	awaited *lookup
	link    fifo.Link[*Opening]

	// recent lets pipelined requests share look-ups. The first is the newest.
	recent          [4]*File
	resultUnclaimed bool // recent[0] was waited for, and Open has not yet returned it.

	waitedUntil time.Duration
}

// Init prepares an Opening that is new or cancelled. The task is run when a look-up ends.
func (o *Opening) Init(table *Table, task *loop.Task) {
	*o = Opening{table: table, task: task, AskedIn: table.loop.Intake}
}

// Open finds name beneath root; an empty name is the root itself, and one with a ".."
// segment gives EINVAL. It never waits. If the answer is not yet known it returns
// loop.ErrPending, and the caller asks again when its task has been run.
func (o *Opening) Open(root *Root, name []byte) (*File, error) {
	if o.awaited != nil {
		return nil, loop.ErrPending
	}
	if !validName(name) {
		return nil, unix.EINVAL
	}
	for i, f := range o.recent {
		if f == nil {
			break
		}
		if f.root == root && bytes.Equal(f.name, name) && (f.began >= o.AskedIn || i == 0 && o.resultUnclaimed) {
			o.resultUnclaimed = false
			if f.err != nil {
				return nil, f.err
			}
			return f.Retain(), nil
		}
	}
	hash := o.table.hashOf(root, name)
	if f := o.table.cache.find(hash, root, name); f != nil {
		o.table.hitCount++
		return f.Retain(), nil
	}
	o.awaited = o.table.findLookup(hash, root, name, o.AskedIn)
	o.awaited.waiters.Push(&o.link, o)
	if o.awaited.step == parked {
		o.dropRecent() // See keepOpen.
	}
	return nil, loop.ErrPending
}

// Renew is for a caller who has just learnt that another thread may have changed files. That is a new
// event, so Open then gives only results that come after it.
func (o *Opening) Renew() {
	o.table.loop.Intake++
	o.AskedIn = o.table.loop.Intake
}

// Pending reports whether a look-up is being waited for.
func (o *Opening) Pending() bool { return o.awaited != nil }

// WaitedUntil returns the latest time at which a look-up ended, or was still queued for a
// free descriptor. A caller's idle time starts no earlier.
func (o *Opening) WaitedUntil() time.Duration {
	if o.awaited != nil && o.awaited.step == parked {
		return o.table.loop.Now
	}
	return o.waitedUntil
}

// Forget releases the results that are kept for further calls of Open, unless a look-up is pending.
// The caller uses it whenever it stops working, so that an idle caller holds no file.
func (o *Opening) Forget() {
	if o.awaited == nil {
		o.dropRecent()
	}
}

// Cancel stops any wait, and releases everything.
func (o *Opening) Cancel() {
	o.dropRecent()
	if o.awaited != nil {
		o.link.Leave()
		o.awaited.lostWaiter()
		o.awaited = nil
	}
}

// deliver gives the Opening the result that it waited for.
func (o *Opening) deliver(f *File) {
	if oldest := o.recent[len(o.recent)-1]; oldest != nil {
		oldest.Close()
	}
	copy(o.recent[1:], o.recent[:])
	o.recent[0], o.resultUnclaimed, o.awaited = f.Retain(), true, nil
	o.waitedUntil = o.table.loop.Now
	o.task.Run()
}

func (o *Opening) dropRecent() {
	for i := 0; i < len(o.recent) && o.recent[i] != nil; i++ {
		o.recent[i].Close()
		o.recent[i] = nil
	}
}
