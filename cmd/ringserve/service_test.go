package main

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/ringserve/ringserve/internal/testenv"
)

// datagrams gathers what is sent to a new socket.
func (f *fixture) datagrams(name string) (received *output, hangUp func()) {
	socket, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: f.path(name)})
	f.must(err)
	f.t.Cleanup(func() { socket.Close() })
	received = new(output)
	go func() {
		for buffer := make([]byte, 1<<16); ; {
			n, err := socket.Read(buffer)
			if err != nil {
				return
			}
			fmt.Fprintf(received, "%s|", buffer[:n])
		}
	}()
	return received, func() { _, _ = socket.Close(), os.Remove(f.path(name)) }
}

func TestSocketActivationAndNotify(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		certificate, flags := f.issue("a.test")
		told, _ := f.datagrams("notify")
		p := f.ringserve(append(flags, "--redirect-https")...).through("sh", "-c", `LISTEN_PID=$$ exec "$0" "$@"`).
			with("LISTEN_FDS=3", "LISTEN_FDNAMES=ringserve.socket:tls:admin", "NOTIFY_SOCKET="+f.path("notify"))
		var addresses []string
		for range 3 {
			listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
			f.must(err)
			file, err := listener.File()
			f.must(err)
			defer file.Close()
			listener.Close()
			p.cmd.ExtraFiles, addresses = append(p.cmd.ExtraFiles, file), append(addresses, listener.Addr().String())
		}
		p.serve()
		expectParts(t, p.stderr.String(), "http://"+addresses[0]+"/\n  https://"+addresses[1]+"/\nStatus at http://"+addresses[2])
		told.await(t, "READY=1|")
		p.signal(syscall.SIGUSR2)
		told.await(t, "STATUS=|")
		p.get("/ten", 301, "")
		p.overTLS().expectCertificate(certificate).request("/ten").expect(200, ten)
		p.admin("/healthz", 200)
		p.stop()
		told.await(t, "STOPPING=1|")
		expectParts(t, told.String(), "READY=1|RELOADING=1\nMONOTONIC_USEC=")
	})
}

func TestPIDFile(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	path := f.write("pid", "4000000\n") // As a crash leaves it.
	p := f.ringserve("--pid-file", path).serve()
	f.ringserve("--pid-file", path).expectError(exitFailure, "--pid-file", fmt.Sprint("process ", p.cmd.Process.Pid))
	f.expectFile("pid", fmt.Sprintln(p.cmd.Process.Pid))
	p.stop()
	if f.read("pid") != "" {
		t.Error("the file is still there")
	}
	f.ringserve("--pid-file", f.write("notes", "precious")).expectError(exitFailure, "something other")
	f.expectFile("notes", "precious")
}

func TestDaemon(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		flags := []string{"--daemon", "--pid-file=../pid", "-l", "../access", "--error-log=../errors"}
		f.ringserve(append(flags, "missing")...).expectError(exitFailure, "cannot serve missing")

		p := f.ringserve(flags...).start().expectExit(0)
		pid, err := strconv.Atoi(strings.TrimSpace(f.read("pid")))
		f.must(err)
		daemon, err := os.FindProcess(pid)
		f.must(err)
		defer daemon.Kill() //nolint:errcheck // It should have ended.
		p.network, p.address = "tcp", bannerURL.FindStringSubmatch(p.stderr.String())[1]
		f.must(daemon.Signal(syscall.SIGUSR2))
		f.awaitInFile("errors", "upgrade done")
		p.get("/ten", 200, ten)
		f.awaitInFile("access", "GET /ten")
		if session := statusNumber(fmt.Sprintf("/proc/%d/status", pid), "NSsid"); session != pid {
			t.Errorf("process %d is in session %d", pid, session)
		}
		f.must(daemon.Signal(syscall.SIGTERM))
		testenv.Eventually(t, "the daemon has gone", func() bool { return !alive(pid) && f.read("pid") == "" })
	})
}

func TestSyslog(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		testenv.Root(t, "give the server a /dev of its own")
		f.write("dev/null", "")
		const ownDev = `mount --bind /dev/null ../dev/null && mount --rbind ../dev /dev && exec "$0" "$@"`
		p := f.ringserve("--syslog", "--user=nobody", "--chroot").through("unshare", "--mount", "sh", "-c", ownDev).serve()
		expectParts(t, p.stderr.String(), "Nothing listens on /dev/log")
		for range 2 { // Syslog starts late, and then is restarted.
			logged, hangUp := f.datagrams("dev/log")
			testenv.Eventually(t, "both logs arrive", func() bool {
				p.causeLogLines("out")
				return strings.Contains(logged.String(), "<28>") && strings.Contains(logged.String(), "GET /out")
			})
			expectParts(t, logged.String(), "<30>", fmt.Sprintf(` ringserve[%d]: msg="refused a symbolic link`, p.serving()))
			hangUp()
		}
		expectNoParts(t, p.stdout.String(), "GET")
	})
}

func TestEveryThreadIsConfined(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		testenv.Root(t, "change user and root")
		f.write("root/big", noise())
		f.write("disk2/iso", "iso")
		f.evict("root/big")
		f.must(os.Chmod(f.write("root/secret", "root's"), 0o600))
		p := f.controlled("--user=nobody", "--chroot", "--mount=/iso=../disk2", "--body=splice")
		expectParts(t, p.stderr.String(), "sandbox=landlock-v", " user=nobody chroot="+f.dir+"\n")
		f.ctl("upgrade")
		p.get("/big", 200, noise())
		p.get("/iso/iso", 200, "iso")
		p.get("/secret", 403, "")
		if root, _ := os.Readlink(p.proc("root")); root != f.dir {
			t.Errorf("its root is %q", root)
		}
		threads, _ := filepath.Glob(p.proc("task/*/status"))
		for _, thread := range threads {
			if text, err := os.ReadFile(thread); err == nil {
				expectParts(t, string(text), "Uid:\t65534\t65534\t65534", "CapPrm:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2")
			}
		}

		f.relink("root/latest", "ten")
		f.ringserve("--chroot", "--user=65534:65534", "latest").serve().get("/latest", 200, ten)
		f.ringserve("--chroot", "--mount=/a=/usr").expectError(exitFailure, "--chroot", "only /")
		f.ringserve("--chroot").unprivileged().expectError(exitFailure, "--chroot", "start as root")
		f.ringserve("--user=0").unprivileged().expectError(exitFailure, "--user", "start as root")
		f.must(os.Chmod(f.path("disk2"), 0o700))
		f.ringserve("--user=nobody", "../disk2").expectError(exitFailure, "--user", "permission denied")
	})
}

func TestTheBannerSaysWhatIsInForce(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.must(os.Symlink(f.write("outside", "outside"), f.path("root/out")))
		p := f.ringserve("--symlinks=follow").serve()
		expectParts(t, p.stderr.String(), "--symlinks follow widens it")
		p.get("/out", 200, "outside")

		expectParts(t, f.ringserve("--no-sandbox").serve().stderr.String(), "sandbox=off")
		p = f.ringserve().filtered("no-landlock").serve()
		expectParts(t, p.stderr.String(), "Landlock is missing")
		p.get("/ten", 200, ten)
	})
}
