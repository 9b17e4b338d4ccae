package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/status"
	"github.com/ringserve/ringserve/internal/testenv"
)

// soakUsage is what a server holds. Memory is in KiB.
type soakUsage struct {
	descriptors, goroutines, heap, resident   int
	supervisorDescriptors, supervisorResident int
}

func (u soakUsage) String() string {
	return fmt.Sprintf("%d descriptors, %d goroutines, %d KiB of live heap, %d KiB resident; the supervisor has %d descriptors, %d KiB resident",
		u.descriptors, u.goroutines, u.heap, u.resident, u.supervisorDescriptors, u.supervisorResident)
}

// Memory may end above where it began by what the server keeps for reuse.
const (
	heapAllowance       = 2 * 4 << 10 // Each of the two loops keeps up to 4 MiB of spare buffers.
	poolAllowance       = 32 << 10    // The pages of the pool count once they are touched.
	supervisorAllowance = 8 << 10     // Its garbage is not collected before it is measured.
)

// isBackTo also allows for the room that Go's collector keeps, which is as much again as the live heap.
func (u soakUsage) isBackTo(start soakUsage) bool {
	return u.descriptors <= start.descriptors && u.goroutines <= start.goroutines &&
		u.heap <= start.heap+heapAllowance && u.resident <= start.resident+poolAllowance+start.heap &&
		u.supervisorDescriptors <= start.supervisorDescriptors && u.supervisorResident <= start.supervisorResident+supervisorAllowance
}

func (s *soak) usage() soakUsage {
	descriptors := func(pid int) int {
		entries, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
		s.must(err)
		return len(entries)
	}
	resident := func(pid int) int { return statusNumber(fmt.Sprintf("/proc/%d/status", pid), "RssAnon") }
	serving, supervisor := s.serving(), s.cmd.Process.Pid
	u := soakUsage{descriptors: descriptors(serving), supervisorDescriptors: descriptors(supervisor)}

	for range 2 { // A profile collects garbage first, and a sync.Pool is empty after two collections.
		s.control("profile", "heap", "-o", s.path("heap"))
		s.must(os.Remove(s.path("heap")))
	}
	metrics := s.admin("/metrics", 200)
	metric := func(name string) int {
		var value float64
		_, rest, _ := strings.Cut(metrics, "\n"+name+" ")
		_, err := fmt.Sscan(rest, &value)
		s.must(err)
		return int(value)
	}
	u.goroutines, u.heap = metric("go_goroutines"), metric("go_memstats_heap_alloc_bytes")>>10
	u.resident, u.supervisorResident = resident(serving), resident(supervisor)
	return u
}

func (s *soak) adminStatus() (now status.Status) {
	s.must(json.Unmarshal([]byte(s.admin("/status.json", 200)), &now))
	return now
}

// restingUsage waits until the server has no client, and has closed the files that it had cached.
func (s *soak) restingUsage() soakUsage {
	testenv.Eventually(s.t, "the server holds nothing for a client", func() bool {
		time.Sleep(100 * time.Millisecond)
		now := s.adminStatus()
		return len(now.Processes) == 1 && now.Connections == 0 && now.Streams == 0 && now.Uploads == 0 && now.Pool.Used == 0 && s.openFiles() == 0
	})
	return s.usage()
}

// openFiles counts the serving process's descriptors of files in the tree, also of deleted ones.
func (s *soak) openFiles() (n int) {
	folder := s.proc("fd")
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		target, _ := os.Readlink(folder + "/" + entry.Name())
		if strings.HasPrefix(target, s.path("root")+"/") && target != s.path("root/up") {
			n++
		}
	}
	return n
}

// awaitUsage waits until the server holds no more than at the start.
func (s *soak) awaitUsage(start soakUsage) soakUsage {
	now := s.restingUsage()
	for deadline := time.Now().Add(waitTimeout); !now.isBackTo(start); now = s.usage() {
		if time.Now().After(deadline) {
			s.t.Errorf("the server began with %v\nand has %v", start, now)
			break
		}
		time.Sleep(time.Second)
	}
	return now
}
