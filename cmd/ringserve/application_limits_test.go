package main

import (
	"net"
	"net/http"
	"os"
	"testing"

	"github.com/ringserve/ringserve/internal/testenv"
)

func TestApplicationsAreInTheBudgetOfDescriptors(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "epoll")
	budget := func(args ...string) int {
		p := f.ringserve(args...).through("prlimit", "--nofile=1024").serve()
		return p.setting("max-conns") + p.setting("max-files")
	}
	if taken := budget() - budget("--proxy=/app="+f.startApplication()); taken != 64+4 {
		t.Errorf("an application takes %d descriptors from the budget", taken)
	}
}

func TestAnApplicationIsReachedAfterItsFolderIsReplaced(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "epoll")
	start := func() (stop func()) {
		server := f.newApplication()
		listener, err := net.Listen("unix", f.path("run/app"))
		f.must(err)
		f.must(server.Listener.Close())
		server.Listener = listener
		server.Start()
		return server.Close
	}
	stop := start()
	p := f.ringserve("--proxy=/app=unix:" + f.path("run/app")).serve()
	p.get("/app", 200, "")
	stop()
	f.must(os.RemoveAll(f.path("run")))
	start()
	testenv.Eventually(t, "the application is reached again", func() bool { return p.dial().request("/app").response().StatusCode == http.StatusOK })
}
