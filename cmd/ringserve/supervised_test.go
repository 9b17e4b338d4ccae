package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/status"
	"github.com/ringserve/ringserve/internal/testenv"
)

// children returns the serving processes of a supervisor.
func children(supervisor int) (pids []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", supervisor))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for word := range strings.FieldsSeq(string(text)) {
			pid, _ := strconv.Atoi(word)
			pids = append(pids, pid)
		}
	}
	return pids
}

// serving returns the serving process, once there is only one.
func (p *process) serving() int {
	p.t.Helper()
	var pids []int
	testenv.Eventually(p.t, "there is one serving process", func() bool {
		pids = children(p.cmd.Process.Pid)
		return len(pids) == 1
	})
	return pids[0]
}

// alive reports whether a process exists and is not a zombie.
func alive(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

// controlled starts a server with a control socket.
func (f *fixture) controlled(args ...string) *process {
	f.t.Helper()
	return f.ringserve(append(args, "--control", f.path("control"))...).serve()
}

func (f *fixture) ctlCommand(args ...string) *process {
	return f.program(binary, "out", append([]string{"ctl", "--control", f.path("control")}, args...)...)
}

func (f *fixture) ctl(args ...string) string {
	f.t.Helper()
	return f.ctlCommand(args...).start().expectExit(0).stdout.String()
}

func (f *fixture) status() (now status.Status) {
	f.t.Helper()
	f.must(json.Unmarshal([]byte(f.ctl("status", "--json")), &now))
	return now
}

func (f *fixture) awaitStatus(what string, holds func(status.Status) bool) (now status.Status) {
	f.t.Helper()
	testenv.Eventually(f.t, what, func() bool {
		now = f.status()
		return holds(now)
	})
	return now
}

// adminURL reads the banner.
func (p *process) adminURL(path string) string {
	_, rest, _ := strings.Cut(p.stderr.String(), "Status at ")
	base, _, _ := strings.Cut(rest, "/status")
	return base + path
}

func (p *process) admin(path string, wantStatus int) string {
	p.t.Helper()
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: waitTimeout}).Get(p.adminURL(path))
	p.must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	p.must(err)
	if response.StatusCode != wantStatus {
		p.t.Errorf("%s gives %d: %s", path, response.StatusCode, body)
	}
	return string(body)
}

// replace changes a file by a rename, as package managers do.
func (f *fixture) replace(name, content string, mode os.FileMode) {
	f.t.Helper()
	f.must(os.Chmod(f.write(name+".new", content), mode))
	f.must(os.Rename(f.path(name+".new"), f.path(name)))
}

// relink swaps a link in one step.
func (f *fixture) relink(name, target string) {
	f.t.Helper()
	f.must(os.Symlink(target, f.path(name+".new")))
	f.must(os.Rename(f.path(name+".new"), f.path(name)))
}

// install puts a new copy of the program at bin/ringserve. A child writes it, since a
// descriptor of this process could be in another test's fork and make the file busy.
func (f *fixture) install() string {
	f.t.Helper()
	f.tool("cp", binary, f.path("bin/new")).succeed()
	f.must(os.Rename(f.path("bin/new"), f.path("bin/ringserve")))
	return f.path("bin/ringserve")
}
