package fair

import (
	"testing"
	"time"

	"github.com/ringserve/ringserve/internal/control"
)

func TestRequestsAreAllowedAgainAtTheStatedTime(t *testing.T) {
	const ms = time.Millisecond
	table := NewTable(control.Limits{ClientRequests: control.Frequency{Count: 20, Period: time.Second}})
	m := newTransfer(table, by24, 1, 0)
	for i, step := range []struct {
		now        time.Duration
		cost, paid int
		until      time.Duration
	}{
		{0, 10, 0, 0}, {0, 10, 0, 0}, {0, 1, 0, 50 * ms}, {49 * ms, 1, 0, 50 * ms},
		{50 * ms, 1, 0, 0}, {50 * ms, 10, 1, 500 * ms}, // The refusal returns the 1 that was paid.
		{500 * ms, 1, 0, 0}, {500 * ms, 10, 1, 0},
		{time.Hour, 1, 0, 0}, {time.Hour, 100, 1, 0}, {time.Hour, 1, 0, time.Hour + 50*ms}, // The cost is cut to 20.
	} {
		reason, until := table.chargeRequest(m, step.cost, step.paid, step.now)
		if until.Round(ms) != step.until || (reason == Admitted) != (step.until == 0) {
			t.Errorf("step %d got reason %d until %v", i, reason, until)
		}
	}
}

const imageSize = 100 << 20

var image = control.FileVersion{Inode: 1, Size: imageSize}

func repeatsTable(count int) *Table {
	return NewTable(control.Limits{FileRepeats: control.Frequency{Count: count, Period: time.Hour}})
}

// download asks for length bytes of a file, and takes sent of them.
func download(table *Table, m *member, file control.FileVersion, length, sent int64, now time.Duration) Reason {
	reason, _ := table.begin(m, Claim{Length: length, Version: file}, now)
	if reason == Admitted {
		table.end(m, length-sent, now)
	}
	return reason
}

func TestAResumedOrSegmentedDownloadIsNoRepeat(t *testing.T) {
	const part = imageSize / 20
	table := repeatsTable(1)
	resuming := newTransfer(table, by24, 1, 0)
	for have := int64(0); have < imageSize; have += part { // Each attempt loses a third of what it is sent.
		if download(table, resuming, image, imageSize-have, min(part*3/2, imageSize-have), 0) != Admitted {
			t.Fatalf("a resume at %d was refused", have)
		}
	}
	var segments []*member // Each asks for the rest of the file.
	for i := range int64(20) {
		segments = append(segments, newTransfer(table, by24, 2, 0))
		if reason, _ := table.begin(segments[i], Claim{Length: imageSize - i*part, Version: image}, 0); reason != Admitted {
			t.Fatalf("segment %d was refused", i)
		}
	}
	for _, m := range segments {
		table.end(m, m.claim.Length-part, 0)
	}
	for _, m := range []*member{resuming, segments[0]} {
		if got := download(table, m, image, imageSize, imageSize, 0); got != TooManyRepeats {
			t.Errorf("for a second download, the reason is %d", got)
		}
	}
}

func TestRepeatsAreCountedByClientFileAndPeriod(t *testing.T) {
	table := repeatsTable(2)
	m := newTransfer(table, by24, 1, 0)
	count := func(table *Table, m *member, file control.FileVersion, length int64, now time.Duration) (n int) {
		for n < 9 && download(table, m, file, length, length, now) == Admitted {
			n++
		}
		return n
	}
	expect := func(what string, got, want int) {
		t.Helper()
		if got != want {
			t.Errorf("%s: %d downloads, want %d", what, got, want)
		}
	}
	expect("at first", count(table, m, image, imageSize, 0), 2)
	expect("late in the period", count(table, m, image, imageSize, time.Hour-1), 0)
	expect("in the next period", count(table, m, image, imageSize, time.Hour), 2)
	expect("a new version", count(table, m, control.FileVersion{Inode: 1, Size: imageSize, Modified: 1}, imageSize, time.Hour), 2)
	expect("a small file", count(table, m, control.FileVersion{Size: LargeTransfer - 1}, LargeTransfer-1, time.Hour), 9)
	expect("all but one byte", count(table, newTransfer(table, by24, 2, 0), image, imageSize-1, time.Hour), 4)

	parallel := newTransfer(table, by24, 3, 0)
	table.begin(parallel, Claim{Length: imageSize, Version: image}, time.Hour)
	expect("beside one under way", count(table, newTransfer(table, by24, 3, 0), image, imageSize, time.Hour), 1)

	next := repeatsTable(3)
	for range 2 {
		for _, record := range table.HandOver(time.Hour) {
			next.Adopt(record, time.Hour)
		}
		table.end(parallel, 0, time.Hour)
	}
	expect("in the next process", count(next, newTransfer(next, by24, 3, 0), image, imageSize, time.Hour), 1)
}

func TestTheCountsOfRepeatsAreBounded(t *testing.T) {
	table := repeatsTable(1)
	m := newTransfer(table, by24, 1, 0)
	for inode := range uint64(2 * maxDownloads) {
		download(table, m, control.FileVersion{Inode: inode, Size: imageSize}, 1, 1, 0)
	}
	if len(table.downloads) != maxDownloads {
		t.Errorf("the table has %d counts", len(table.downloads))
	}
	download(table, m, image, 1, 1, time.Hour)
	if len(table.downloads) != 1 {
		t.Errorf("after the period, the table has %d counts", len(table.downloads))
	}
}
