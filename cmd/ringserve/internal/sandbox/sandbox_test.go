package sandbox

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/testenv"
	"github.com/ringserve/ringserve/ring"
)

// confined runs the test again in a child process, which the test may confine. In the child it returns
// a folder with root/file and outside/file. In the parent it returns "".
func confined(t *testing.T) string {
	if dir := os.Getenv("SANDBOX_TEST_DIR"); dir != "" {
		return dir
	}
	if abi, _ := ll.LandlockGetABIVersion(); abi < 1 {
		testenv.Missing(t, "needs Landlock")
	}
	dir := t.TempDir()
	for _, name := range []string{"root", "outside"} {
		expect(t, name, errors.Join(os.Mkdir(filepath.Join(dir, name), 0o755), os.WriteFile(filepath.Join(dir, name, "file"), nil, 0o644)), nil)
	}
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "SANDBOX_TEST_DIR="+dir)
	if output, err := child.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
	return ""
}

func expect(t *testing.T, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s: %v, want %v", what, err, want)
	}
}

func tryRead(path string) error {
	_, err := os.ReadFile(path)
	return err
}

func TestOnlyTheRootsCanBeRead(t *testing.T) {
	dir := confined(t)
	if dir == "" {
		return
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	expect(t, "listen", err, nil)
	entered, results := make(chan struct{}), make(chan error)
	for range 4 {
		go func() {
			runtime.LockOSThread()
			results <- nil
			<-entered
			results <- tryRead(dir + "/outside/file")
		}()
		<-results
	}
	abi, err := Enter(Policy{Trees: []string{dir + "/root"}})
	expect(t, "enter", err, nil)
	close(entered)
	for range 4 {
		expect(t, "on a thread that was there before", <-results, unix.EACCES)
	}
	expect(t, "inside", tryRead(dir+"/root/file"), nil)
	expect(t, "write", os.WriteFile(dir+"/root/file", nil, 0), unix.EACCES)
	expect(t, "remove", os.Remove(dir+"/root/file"), unix.EACCES)
	if abi >= 4 {
		_, err = net.Dial("tcp", listener.Addr().String())
		expect(t, "connect", err, unix.EACCES)
	}
	if abi >= 8 { // Before version 8, the library may be unable to restrict signals.
		expect(t, "signal", unix.Kill(os.Getppid(), 0), unix.EPERM)
	}
}

func TestTheRingIsConfinedToo(t *testing.T) {
	testenv.Ring(t)
	dir := confined(t)
	if dir == "" {
		return
	}
	_, err := Enter(Policy{Trees: []string{dir + "/root"}})
	expect(t, "enter", err, nil)
	runtime.LockOSThread()
	r, err := ring.New(ring.Options{Entries: 2})
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]error{"/root/file": nil, "/outside/file": unix.EACCES} {
		for _, flags := range []ring.SQEFlags{0, ring.Async} {
			path, how := []byte(dir+name+"\x00"), new(unix.OpenHow)
			var pinned runtime.Pinner
			pinned.Pin(&path[0])
			pinned.Pin(how)
			r.SQE().Openat2(unix.AT_FDCWD, &path[0], how).Flags(flags)
			var result [1]ring.CQE
			for r.Reap(result[:]) == 0 {
				expect(t, "submit", r.SubmitAndWait(1, time.Second), nil)
			}
			pinned.Unpin()
			expect(t, name, result[0].Err(), want)
		}
	}
	expect(t, "forbid", ForbidNewRings(), nil)
	_, err = ring.New(ring.Options{Entries: 2})
	expect(t, "another ring", err, unix.EPERM)
}
