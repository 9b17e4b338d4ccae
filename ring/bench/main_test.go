package main

import (
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ringserve/ringserve/internal/testenv"
)

func TestRatioPairsTheRounds(t *testing.T) {
	if got, want := ratio([]float64{1, 30, 8, 6}, []float64{2, 10, 8, 3}), "1.50 (0.50-3.00)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// Tables of the sign test give the 14th and the 27th of 40 values.
func TestRatioLeavesOutStrayRounds(t *testing.T) {
	var ours, theirs []float64
	for i := range 40 {
		ours, theirs = append(ours, float64(40-i)), append(theirs, 1)
	}
	if got, want := ratio(ours, theirs), "20.50 (14.00-27.00)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEveryProgramGivesARate(t *testing.T) {
	testenv.Long(t, "builds two programs")
	if testenv.Race {
		t.Skip("the programs that it runs are built without the race detector")
	}
	testenv.Ring(t)
	for _, program := range []string{"go", "gcc", "fio"} {
		testenv.Program(t, program)
	}
	if _, err := os.Stat("/usr/include/liburing.h"); err != nil {
		testenv.Missing(t, "needs liburing-dev: %v", err)
	}
	dir := t.TempDir()
	testenv.LocalDisk(t, dir)
	var out strings.Builder
	err := testenv.WithLockedMemory(t, func() error {
		out.Reset()
		err := benchmark{depth: 4, rounds: 1, mebibytes: 1, duration: 50 * time.Millisecond}.run(t.Context(), dir, &out)
		if err != nil && strings.Contains(strings.ToLower(err.Error()), syscall.ENOMEM.Error()) {
			return syscall.ENOMEM
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	if !regexp.MustCompile(`\nnop( +[1-9]\d*){2} +- .*\ncached( +[1-9]\d*){3} .*\ndirect( +[1-9]\d*){3} `).MatchString(out.String()) {
		t.Errorf("a rate is missing:\n%s", &out)
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v (%v)", left, err)
	}
}
