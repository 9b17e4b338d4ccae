package files

import (
	"time"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/files/beneath"
)

// The kernel tells what is in the page cache only to those who own a file or may write to it. For other
// users, a Descriptor remembers what its transfers have found in the last moments.

const (
	// A region is remembered for one to two periods.
	period = time.Second

	minRegionBits = 16
	maxRegions    = 1 << 15

	// After a miss score reaches bypassScore, only one fragment in sampleEvery tries the page cache.
	// A miss adds 1 and a hit takes hitWeight, so that happens when fewer than a fifth are hits.
	bypassScore = 4
	hitWeight   = 4
	sampleEvery = 32
)

// residency is what is known of a file's pages.
type residency struct {
	regionBits int
	cached     recentRegions // They were in the page cache.
	wanted     recentRegions // They were asked of the disk.

	missScore, bypassed int // These are about short ranges.
}

func (r *residency) reset(size int64) {
	r.cached.clear()
	r.wanted.clear()
	r.missScore, r.bypassed, r.regionBits = 0, 0, minRegionBits
	for size>>r.regionBits >= maxRegions {
		r.regionBits++
	}
}

// recentRegions is the set of region numbers that were added in this period or the one before.
type recentRegions struct {
	current, previous []uint64
	period            time.Duration // The number of the current period.
}

func (s *recentRegions) clear() { s.current, s.previous = s.current[:0], s.previous[:0] }

func (s *recentRegions) advance(now time.Duration) {
	switch now/period - s.period {
	case 0:
	case 1:
		s.current, s.previous = s.previous[:0], s.current
	default:
		s.clear()
	}
	s.period = now / period
}

func (s *recentRegions) add(first, end int64, now time.Duration) {
	s.advance(now)
	for region := first; region < end; region++ {
		for len(s.current) <= int(region/64) {
			s.current = append(s.current, 0)
		}
		s.current[region/64] |= 1 << (region % 64)
	}
}

// runFrom returns the first region from first that is not in the set, or else end.
func (s *recentRegions) runFrom(first, end int64, now time.Duration) int64 {
	s.advance(now)
	has := func(words []uint64) bool { return int(first/64) < len(words) && words[first/64]&(1<<(first%64)) != 0 }
	for first < end && (has(s.current) || has(s.previous)) {
		first++
	}
	return first
}

// Residency is Resident only where it is certain that reading cannot wait.
func (d *Descriptor) Residency(offset int64, length int) aio.Residency {
	switch {
	case d.Class == beneath.Memory:
		return aio.Resident
	case d.Class != beneath.Local || d.residencyHidden:
		return aio.Unknown
	}
	answer := d.table.loop.Engine.Residency(d.FD, offset, length)
	d.residencyHidden = answer == aio.Unknown
	return answer
}

// RemembersResidency reports whether NoteCached has any effect.
func (d *Descriptor) RemembersResidency() bool { return d.residencyHidden }

// A Run is consecutive bytes of a file that one transfer has found in the page cache.
type Run struct {
	from, to int64
	began    time.Duration
}

// NoteCached records that the bytes from one offset to another are in the page cache now. Only
// whole regions are remembered, so run keeps the rest for the next call.
func (d *Descriptor) NoteCached(run *Run, from, to int64) {
	if !d.residencyHidden {
		return
	}
	now, bits := d.table.loop.Now, d.known.regionBits
	if from != run.to || now-run.began > period {
		run.from, run.began = from, now
	}
	run.to = to
	first, end := (run.from+1<<bits-1)>>bits, to>>bits
	if to >= d.Size {
		end = (d.Size-1)>>bits + 1
	}
	if first < end {
		d.known.cached.add(first, end, now)
		run.from, run.began = end<<bits, now
	}
}

// RecentlyCached returns how many of length bytes from offset were in the page cache moments ago.
func (d *Descriptor) RecentlyCached(offset int64, length int) int {
	bits := d.known.regionBits
	end := d.known.cached.runFrom(offset>>bits, (offset+int64(length)-1)>>bits+1, d.table.loop.Now)
	return int(min(max(end<<bits-offset, 0), int64(length)))
}

// ForgetCached is for a caller who has found that RecentlyCached was wrong.
func (d *Descriptor) ForgetCached() { d.known.cached.clear() }

// NoteWanted records that the bytes from one offset to another have been asked of the disk.
func (d *Descriptor) NoteWanted(from, to int64) {
	if bits := d.known.regionBits; d.residencyHidden {
		d.known.wanted.add(from>>bits, (min(to, d.Size)-1)>>bits+1, d.table.loop.Now)
	}
}

// RecentlyWanted reports whether a transfer has asked the disk for the byte at offset moments ago.
func (d *Descriptor) RecentlyWanted(offset int64) bool {
	region := offset >> d.known.regionBits
	return d.known.wanted.runFrom(region, region+1, d.table.loop.Now) > region
}

// NoteFragment records whether a short range of the file was found in the page cache.
func (d *Descriptor) NoteFragment(hit bool) {
	if r := &d.known; hit {
		r.missScore = max(r.missScore-hitWeight, 0)
	} else {
		r.missScore = min(r.missScore+1, bypassScore+hitWeight-1)
	}
}

// BypassForFragment reports whether the next short range should not try the page cache, because
// nearly all have missed. The few that still try fill the cache with what is asked for most.
func (d *Descriptor) BypassForFragment() bool {
	r := &d.known
	if r.missScore < bypassScore {
		return false
	}
	r.bypassed++
	return r.bypassed%sampleEvery != 0
}
