package sim_test

import (
	"os"
	"testing"
	"time"

	"github.com/ringserve/ringserve/internal/aio/sim"
	"github.com/ringserve/ringserve/internal/testenv"
)

// The first read goes through the page cache and takes 100 ms. The file is then opened again, by name, for direct reads.
func TestAFileReplacedDuringAColdDownload(t *testing.T) {
	for name, at := range map[string]time.Duration{"before it is opened again": 50 * time.Millisecond, "afterwards": 250 * time.Millisecond} {
		t.Run(name, func(t *testing.T) {
			tr := newTree(t, map[string]int{"file": 5 * MiB, "new": 5 * MiB})
			testenv.LocalDisk(t, tr.root)
			s := newScenario(t, tr)
			s.config.Loops, s.Disk = 1, sim.Disk{ReadsPerSecond: 10, Memory: 1 << 30, Cold: true}
			old, later := s.fetch(0, 1, "file"), s.fetch(at+time.Millisecond, 2, "file")
			later.want = tr.content["new"]
			s.After(at, func() {
				s.Changing(tr.path("file"))
				if err := os.Rename(tr.path("new"), tr.path("file")); err != nil || old.finished != 0 {
					t.Errorf("renaming gave %v, and the download finished at %v", err, old.finished)
				}
			})
			s.play(5 * time.Second)
			expectWhole(t, old, later)
		})
	}
}
