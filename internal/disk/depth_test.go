package disk

import (
	"testing"
	"time"
)

func TestDepthFollowsTheDevice(t *testing.T) {
	for name, device := range map[string]struct {
		read        time.Duration
		parallel    int
		least, most int
	}{
		"a spindle":        {25 * time.Millisecond, 1, 2, 3},
		"an SSD":           {time.Millisecond, 4, 32, 32},
		"a distant server": {100 * time.Millisecond, 8, 8, 32},
	} {
		d := (&Scheduler{config: Config{Pool: 256 << 20}}).newDepth(queueID{})
		d.observe(time.Microsecond, false) // This is a read from the page cache.
		for range 2000 {
			d.observe(max(device.read, device.read*time.Duration(d.limit())/time.Duration(device.parallel)), true)
		}
		if d.limit() < device.least || d.limit() > device.most {
			t.Errorf("%s has a depth of %d, want %d to %d", name, d.limit(), device.least, device.most)
		}
	}
}
