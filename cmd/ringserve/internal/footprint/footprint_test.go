package footprint

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestOnlyUnmodifiedReadOnlyFilePagesAreChosen(t *testing.T) {
	const smaps = `1000-2000 r-xp 00000000 fe:00 12 /usr/bin/a b
Anonymous:             0 kB
VmFlags: rd ex mr mw me
2000-3000 r--p 00001000 fe:00 12 /usr/bin/a b
Anonymous:             8 kB
3000-4000 rw-p 00002000 fe:00 12 /usr/bin/a b
Anonymous:             0 kB
4000-5000 r--p 00000000 00:00 0
Anonymous:             0 kB
5000-6000 r--s 00000000 00:0e 77 anon_inode:[io_uring]
Anonymous:             0 kB
ffff6000-ffff7000 r--p 00003000 fe:00 12 /usr/bin/a b
Anonymous:             0 kB
`
	if got, want := parse(smaps), (Program{{0x1000, 0x2000}, {0xffff6000, 0xffff7000}}); !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}

// residentFilePages also counts those of a program on tmpfs.
func residentFilePages(t *testing.T) int {
	t.Helper()
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		t.Fatal(err)
	}
	pages, err := strconv.Atoi(strings.Fields(string(statm))[2])
	if err != nil {
		t.Fatal(err)
	}
	return pages
}

func TestTrimUnmapsPagesOfTheProgram(t *testing.T) {
	program := Find()
	before := residentFilePages(t)
	program.Trim()
	if after := residentFilePages(t); after >= before {
		t.Errorf("%d pages were resident before, and %d after", before, after)
	}
}
