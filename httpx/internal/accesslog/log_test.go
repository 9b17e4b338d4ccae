package accesslog

import (
	"bytes"
	"encoding/json"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

const typicalHead = "GET /pool/main/a.deb HTTP/1.1\nHost: mirror\nUser-Agent: Debian APT-HTTP/1.3 (2.6.1)\n\n"

// A disk is a writer that can be made to block, or to fill.
type disk struct {
	gate chan struct{} // If set, writes wait until it is closed.

	mu      sync.Mutex
	data    bytes.Buffer
	limited bool
	room    int
	writes  int
}

func (d *disk) Write(p []byte) (int, error) {
	if d.gate != nil {
		<-d.gate
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.writes++
	if d.limited && len(p) > d.room {
		n, _ := d.data.Write(p[:d.room])
		d.room = 0
		return n, syscall.ENOSPC
	}
	d.room -= len(p)
	return d.data.Write(p)
}

func (d *disk) String() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.data.String()
}

func (d *disk) lines() int { return strings.Count(d.String(), "\n") }

func start(out io.Writer, format Format) (l *Log, reports *disk) {
	reports = new(disk)
	return New([]Output{{out, format}}, slog.New(slog.NewTextHandler(reports, nil))), reports
}

// advanceClock lets the log's goroutines run for that much fake time.
func advanceClock(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestLinesOfManyLoops(t *testing.T) {
	const loops, each = 3, 3000
	synctest.Test(t, func(t *testing.T) {
		var out disk
		l, reports := start(&out, JSON)
		var group sync.WaitGroup
		for loop := range loops {
			q := l.NewQueue()
			// The line is long enough for each ring to wrap.
			e := entryFor("GET /" + strings.Repeat("x", 400+loop) + " HTTP/1.0\n\n")
			group.Go(func() {
				for e.Status, e.Bytes = loop, 0; e.Bytes < each; e.Bytes++ {
					q.Add(e)
					if e.Bytes%500 == 0 {
						time.Sleep(batchDelay)
					}
				}
			})
		}
		group.Wait()
		l.Close()
		var next [loops]int
		for line := range strings.Lines(out.String()) {
			var got struct{ Status, Bytes int }
			if err := json.Unmarshal([]byte(line), &got); err != nil || got.Bytes != next[got.Status] {
				t.Fatalf("after %v came %q: %v", next, line, err)
			}
			next[got.Status]++
		}
		if out.lines() != loops*each || out.writes > 200 || reports.String() != "" {
			t.Errorf("%d lines in %d writes; reports: %s", out.lines(), out.writes, reports)
		}
	})
}

func TestIdleWriterSleepsAndWakes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out disk
		l, _ := start(&out, Combined)
		defer l.Close()
		q := l.NewQueue()
		for want := 1; want <= 3; want++ {
			advanceClock(time.Second + batchDelay/2)
			q.Add(entryFor(typicalHead))
			// No time passes, so a writer that polled would miss the line.
			synctest.Wait()
			if out.lines() != want {
				t.Fatalf("%d lines, want %d", out.lines(), want)
			}
		}
	})
}

func TestBlockedWriter(t *testing.T) {
	const added = 30000
	synctest.Test(t, func(t *testing.T) {
		out := disk{gate: make(chan struct{})}
		l, reports := start(&out, Combined)
		q, e := l.NewQueue(), entryFor(typicalHead)
		for range added - 1 {
			q.Add(e)
		}
		advanceClock(time.Second)
		q.Add(e)
		advanceClock(time.Second)
		if reports.lines() != 1 || !strings.Contains(reports.String(), "blocked") {
			t.Errorf("want one report while the writer is stuck, got %q", reports)
		}
		close(out.gate)
		l.Close()
		if l.Dropped() == 0 || out.lines()+int(l.Dropped()) != added {
			t.Errorf("%d lines written and %d dropped, of %d", out.lines(), l.Dropped(), added)
		}
	})
}

func TestCloseGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out := disk{gate: make(chan struct{})}
		defer close(out.gate)
		l, reports := start(&out, Combined)
		q, e := l.NewQueue(), entryFor(typicalHead)
		q.Add(e)
		q.Add(e)
		began := time.Now()
		l.Close()
		if time.Since(began) != closeTimeout || !strings.Contains(reports.String(), "lines=2 ") {
			t.Errorf("took %v and reported %q", time.Since(began), reports)
		}
		q.Add(e)
		l.Close()
	})
}

func TestFullDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := entryFor(typicalHead)
		line := formatEntry(Combined, e)
		out := disk{limited: true, room: len(line) * 3 / 2}
		l, reports := start(&out, Combined)
		q := l.NewQueue()
		for range 15 {
			q.Add(e)
			advanceClock(time.Second)
		}
		if reports.lines() != 2 || !strings.Contains(reports.String(), "no space left") {
			t.Errorf("want two reports in 15 seconds, got %q", reports)
		}
		out.mu.Lock()
		out.limited = false
		out.mu.Unlock()
		q.Add(e)
		l.Close()
		if out.String() != strings.Repeat(line, 3) || !strings.Contains(reports.String(), "total=13 ") {
			t.Errorf("want three whole lines and 13 dropped, got\n%s%s", &out, reports)
		}
	})
}

func TestPipesGetAtomicWrites(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	defer w.Close()
	if size := batchSizeFor(w); size != pipeBatch {
		t.Errorf("batches of %d bytes", size)
	}
}

// unread returns a queue that no writer empties, and a function that does.
func unread() (q *Queue, empty func()) {
	q = new(Log).NewQueue()
	return q, func() { q.tail.Store(q.head.Load()) }
}

func TestAddDoesNotAllocate(t *testing.T) {
	q, _ := unread()
	r := entryFor(typicalHead).Request
	// There are enough runs to fill the queue, and so to drop lines too.
	if n := testing.AllocsPerRun(20000, func() { q.Add(&Entry{Request: r}) }); n != 0 || q.log.Dropped() == 0 {
		t.Errorf("%v allocations, %d lines dropped", n, q.log.Dropped())
	}
}

func BenchmarkAdd(b *testing.B) {
	q, empty := unread()
	e := entryFor(typicalHead)
	for i := 0; b.Loop(); i++ {
		q.Add(e)
		if i%1024 == 0 {
			empty()
		}
	}
}
