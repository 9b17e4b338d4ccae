package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/ringserve/ringserve/internal/fusetest"
	"github.com/ringserve/ringserve/internal/testenv"
)

// awaitHealth repeats a health check until it gets the status, and a body that holds part.
func (p *process) awaitHealth(status int, part string) {
	p.t.Helper()
	client := &http.Client{Transport: new(http.Transport), Timeout: waitTimeout}
	testenv.Eventually(p.t, fmt.Sprintf("/healthz gives %d and %q", status, part), func() bool {
		response, err := client.Get(p.adminURL("/healthz"))
		p.must(err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		p.must(err)
		return response.StatusCode == status && strings.Contains(string(body), part)
	})
}

func TestAReplacedRootIsServed(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		t.Parallel()
		f.write("www/big", noise())
		f.write("www/private/file", "")
		p := f.controlled(f.path("www"), "--admin=127.0.0.1:0", "--config", f.write("c.toml", "header = 'X: good'"),
			"--protect=/private", "--secret-file", f.write("secret", strings.Repeat("s", 40)))
		f.ctl("set", "slots=3")
		f.write("c.toml", "header = 'X: half edi")
		download := p.dial().request("/big").response()

		f.remove("www")
		p.awaitHealth(503, "cannot serve "+f.path("www")+": no such file")
		p.admin("/livez", 200)
		p.stderr.await(t, "unhealthy")
		expectParts(t, f.ctl("status"), "cannot serve "+f.path("www"))

		f.write("new/page", "new")
		f.write("new/vault/key", "key")
		f.relink("new/private", "vault")
		f.must(os.Rename(f.path("new"), f.path("www")))
		p.awaitHealth(200, "ok")
		expectParts(t, p.get("/page", 200, "new").Get("X"), "good")
		p.get("/vault/key", 403, "")
		f.finish(download, 200, noise())
		if now := f.status(); now.Limits.Slots != 3 || now.Totals.Crashes != 0 {
			t.Errorf("the limits are %+v, after %d crashes", now.Limits, now.Totals.Crashes)
		}
	})
}

func TestARootThatIsALinkIsFollowed(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"plain": nil, "chroot": {"--chroot", "--user=65534:65534"}} {
		t.Run(name, func(t *testing.T) {
			if flags != nil {
				testenv.Root(t, "change root")
			}
			eachEngine(t, func(t *testing.T, f *fixture) {
				t.Parallel()
				f.write("releases/1/page", "one")
				f.write("releases/2/page", "two")
				f.relink("current", "releases/1")
				p := f.ringserve(append([]string{f.path("current"), "--admin=127.0.0.1:0"}, flags...)...).serve()
				f.relink("current", "releases/2")
				p.awaitAnswer("/page", 200, "two") // Without a health check to prompt it.

				// Serving one file would open the folder around it to the sandbox.
				f.relink("current", "releases/1/page")
				p.awaitHealth(503, "it was a folder")
				p.get("/page", 200, "two")
				p.killServing()
				p.get("/page", 503, "")
				f.relink("current", "releases/1")
				p.awaitAnswer("/page", 200, "one")
			})
		})
	}
}

func TestAReplacedCurrentFolderIsServed(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		t.Parallel()
		p := f.ringserve("--protect=/private", "--secret-file", f.write("secret", strings.Repeat("s", 40))).serve()
		f.remove("root")
		f.write("root/vault/key", "key")
		p.awaitAnswer("/vault/key", 200, "key")
		f.relink("root/private", "vault") // As when the new root is still being copied.
		p.awaitAnswer("/vault/key", 403, "")
	})
}

func TestASingleFileIsFollowed(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		t.Parallel()
		f.write("images/1.iso", "one")
		f.write("images/2.iso", "two")
		f.relink("images/latest.iso", "1.iso")
		p := f.ringserve(f.path("images/latest.iso")).serve()
		f.relink("images/latest.iso", "2.iso")
		p.awaitAnswer("/latest.iso", 200, "two")
	})
}

func TestAnUnmountedDiskIsUnhealthy(t *testing.T) {
	testenv.Root(t, "mount a file system")
	eachEngine(t, func(t *testing.T, f *fixture) {
		t.Parallel()
		f.write("disk/image", "beneath the mount point")
		mount := func(content string) {
			if err := syscall.Mount("tmpfs", f.path("disk"), "tmpfs", 0, "size=1m"); err != nil {
				testenv.Missing(t, "cannot mount a tmpfs: %v", err)
			}
			t.Cleanup(func() { _ = syscall.Unmount(f.path("disk"), syscall.MNT_DETACH) })
			f.write("disk/image", content)
		}
		mount("first")
		p := f.ringserve("--mount=/iso="+f.path("disk"), "--admin=127.0.0.1:0").serve()
		f.must(syscall.Unmount(f.path("disk"), syscall.MNT_DETACH))
		p.awaitHealth(503, "the disk at "+f.path("disk")+" is no longer mounted")
		p.get("/iso/image", 200, "first")

		p.killServing()
		p.get("/iso/image", 503, "")
		p.awaitHealth(503, "no longer mounted")
		expectNoParts(t, p.stderr.String(), "started a new serving process")
		mount("second")
		p.awaitAnswer("/iso/image", 200, "second")
		p.awaitHealth(200, "ok")
	})
}

func TestAHungInspectionHoldsUpNoStop(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		t.Parallel()
		f.must(os.Mkdir(f.path("fuse"), 0o755))
		remote := fusetest.Mount(t, f.path("fuse"), map[string]string{"file": "file"})
		p := f.controlled(f.path("fuse/file"), "--drain-timeout=1h")
		remote.IgnoreInterrupts()
		remote.Hang(fusetest.Lookup)
		defer remote.Recover()
		testenv.Eventually(t, "the file system holds an inspection", func() bool { return remote.Held() > 0 })
		f.ctl("set", "slots=3")
		p.signal(syscall.SIGTERM)
		// The serving process cannot exit, and keeps the output open that expectExit waits for.
		testenv.Eventually(t, "the supervisor exits", func() bool { return syscall.Kill(p.cmd.Process.Pid, 0) != nil })
	})
}

// "ln -sfn releases/$VERSION current" does this when the variable is empty.
func TestALinkToAFolderAroundTheRootIsNotFollowed(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		t.Parallel()
		f.write("releases/1/page", "one")
		f.write("releases/1/private/key", "key")
		f.relink("current", "releases/1")
		p := f.controlled(f.path("current"), "--admin=127.0.0.1:0", "--protect=/private", "--secret-file", f.write("secret", strings.Repeat("s", 40)))
		f.relink("current", "releases")
		p.awaitHealth(503, "it now leads to a folder that holds")
		p.get("/page", 200, "one")
		p.killServing()
		p.get("/1/private/key", 503, "")
		f.ctl("reload")
		p.get("/1/page", 200, "one")
		p.awaitHealth(200, "ok")
	})
}

// A container's volume is such a mount, and does not follow a folder that is replaced on the host.
func TestARemovedFolderBehindABindMountIsUnhealthy(t *testing.T) {
	testenv.Root(t, "mount a file system")
	eachEngine(t, func(t *testing.T, f *fixture) {
		t.Parallel()
		f.must(os.Mkdir(f.path("volume"), 0o755))
		bind := func(content string) {
			f.write("www/page", content)
			if err := syscall.Mount(f.path("www"), f.path("volume"), "", syscall.MS_BIND, ""); err != nil {
				testenv.Missing(t, "cannot make a bind mount: %v", err)
			}
			t.Cleanup(func() { _ = syscall.Unmount(f.path("volume"), syscall.MNT_DETACH) })
		}
		bind("old")
		p := f.ringserve(f.path("volume"), "--admin=127.0.0.1:0").serve()
		f.remove("www")
		p.awaitHealth(503, "the folder has been removed")
		p.killServing()
		p.get("/page", 503, "")
		f.must(syscall.Unmount(f.path("volume"), syscall.MNT_DETACH))
		bind("new")
		p.awaitAnswer("/page", 200, "new")
	})
}
