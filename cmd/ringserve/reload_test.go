package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/status"
	"github.com/ringserve/ringserve/internal/testenv"
)

// load runs clients that send requests and never retry. The returned function stops them and gives the
// number of requests.
func (p *process) load() (finish func() int64) {
	ctx, stop := context.WithCancel(p.t.Context())
	var clients sync.WaitGroup
	var requests atomic.Int64
	for i, target := range []string{"/ten", "/ten", "/ten", "/medium"} {
		keepAlive, want := i%2 == 1, map[string]string{"/ten": ten, "/medium": noise()[:1<<20]}[target]
		clients.Go(func() {
			for ctx.Err() == nil {
				if err := p.requestRepeatedly(ctx, target, want, keepAlive, &requests); err != nil {
					p.t.Errorf("a client of %s failed: %v", target, err)
					return
				}
			}
		})
	}
	p.t.Cleanup(clients.Wait)
	return func() int64 {
		stop()
		clients.Wait()
		return requests.Load()
	}
}

func (p *process) requestRepeatedly(ctx context.Context, target, want string, keepAlive bool, requests *atomic.Int64) error {
	stream, err := net.Dial("tcp", p.address)
	if err != nil {
		return err
	}
	defer stream.Close()
	c := newClient(p.fixture, stream)
	for more := true; more && ctx.Err() == nil; time.Sleep(2 * time.Millisecond) {
		fmt.Fprintf(stream, "GET %s HTTP/1.1\r\nHost: test\r\n\r\n", target)
		response, err := http.ReadResponse(c.in, nil)
		if err != nil {
			return err
		}
		if body, err := testenv.Compare(response.Body, want); !body.Equal() {
			return fmt.Errorf("status %d and %v: %w", response.StatusCode, body, err)
		}
		requests.Add(1)
		more = keepAlive && !response.Close
	}
	return nil
}

// renew does as certbot does: new files in a folder that only root can enter, and links swapped.
func (f *fixture) renew(serial int) *testenv.Certificate {
	c := testenv.NewCertificate(f.t, "a.test")
	for name, text := range map[string]string{"fullchain": c.CertPEM, "privkey": c.KeyPEM} {
		archived := fmt.Sprintf("archive/a.test/%s%d.pem", name, serial)
		f.replace("le/"+archived, text, 0o600)
		f.relink("le/live/a.test/"+name+".pem", "../../"+archived)
	}
	f.must(os.Chmod(f.path("le/archive"), 0o700))
	return c
}

func (p *process) overTLS() *process {
	return &process{fixture: p.fixture, network: "tcp", address: bannerURL.FindAllStringSubmatch(p.stderr.String(), 2)[1][1]}
}

func TestReloadsAndUpgradesUnderLoad(t *testing.T) {
	testenv.Long(t, "replaces the serving process 40 times")
	eachEngine(t, func(t *testing.T, f *fixture) {
		testenv.Root(t, "change user")
		release := func(n int) string {
			name := fmt.Sprint("release", n)
			f.write(name+"/ten", ten)
			f.write(name+"/medium", noise()[:1<<20])
			f.write(name+"/name", name)
			return name
		}
		configure := func(root string, conns int) {
			f.replace("c.toml", fmt.Sprintf(`root = %q
				client-conns = %d
				listen = "127.0.0.1:0"
				listen-tls = "127.0.0.1:0"
				tls-cert = "le/live/a.test/fullchain.pem"
				tls-key = "le/live/a.test/privkey.pem"
				access-log = "logs/access"
				control = "control"
				user = "nobody"
				idle-timeout = "1h" # One download is stalled for the whole test.
				drain-timeout = "50ms"`, root, conns), 0o600)
		}
		f.write(release(0)+"/big", noise())
		f.relink("current", "release0")
		f.must(os.Mkdir(f.path("logs"), 0o700))
		configure("current", 1000)
		certificate := f.renew(0)
		p := f.program(f.install(), "out", "--config", f.path("c.toml"), "--engine", f.engine).serve()
		expectParts(t, p.stderr.String(), "sandbox=landlock", "user=nobody")
		first := p.serving()
		_, long := p.stall()
		finish, finishHTTP2 := p.load(), p.overTLS().loadHTTP2()

		name, changes := "release0", 0
		change := func(signal syscall.Signal) {
			changes++
			p.signal(signal)
			testenv.Eventually(t, "the change is done", func() bool { return strings.Count(p.stderr.String(), " done, in ") == changes })
			p.get("/name", 200, name)
			p.overTLS().expectCertificate(certificate).stream.Close()
		}
		for i := 1; i <= 20; i++ {
			switch i % 5 {
			case 0:
				configure(name, 1000+i)
			case 1:
				name = release(i)
				f.relink("current", name)
				configure("current", 1000)
			case 2:
				f.must(os.Rename(f.path("logs/access"), f.path(fmt.Sprint("logs/access.", i))))
			case 3:
				certificate = f.renew(i)
			case 4:
				name = release(i)
				configure(name, 1000)
			}
			change(syscall.SIGHUP)
			f.install()
			change(syscall.SIGUSR2)
		}
		requests := finish() + finishHTTP2()
		if now := f.status(); now.Totals.Reloads != 20 || now.Totals.Upgrades != 20 || now.Totals.Crashes != 0 || now.Processes[0].PID != first {
			t.Errorf("the status is %+v, of %+v", now.Totals, now.Processes)
		}
		f.finish(long, 200, noise())
		testenv.Eventually(t, "the first process has gone", func() bool { return !alive(first) })
		running, _ := os.Stat(fmt.Sprintf("/proc/%d/exe", p.serving()))
		if installed, _ := os.Stat(f.path("bin/ringserve")); !os.SameFile(running, installed) {
			t.Error("it does not run the program that was installed last")
		}

		p.stop()
		logged := f.read("logs/access")
		expectParts(t, logged, "GET /big")
		for i := 2; i <= 20; i += 5 {
			logged += f.read(fmt.Sprint("logs/access.", i))
		}
		if lines := int64(strings.Count(logged, "\n")); lines != requests+41 {
			t.Errorf("%d lines were logged for %d requests", lines, requests+41)
		}
	})
}

func TestWhatCannotWorkIsRefused(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		busy, err := net.Listen("tcp", "127.0.0.1:0")
		f.must(err)
		defer busy.Close()
		config := f.write("c.toml", "")
		p := f.program(f.install(), "root", "-p0", "--engine", f.engine, "--config", config, "--control", f.path("control"), "-l", f.path("access")).serve()
		serving := p.serving()
		for text, reason := range map[string]string{
			"rate = fast":      "c.toml:1: rate",
			"root = 'missing'": "c.toml:1: root: cannot serve",
			fmt.Sprintf("listen = ['unix:made', %q]", busy.Addr()): "already in use",
			"pid-file = 'pid'":          "--pid-file cannot change",
			"error-log = 'missing/log'": "c.toml:1: error-log: cannot open",
			"ring-features = 'magic'":   "magic",
		} {
			f.write("c.toml", text)
			f.ctlCommand("reload").expectError(exitFailure, "reload refused", reason)
			p.stderr.await(t, reason)
		}
		if _, err := os.Lstat(f.path("made")); err == nil {
			t.Error("a refused reload left its socket behind")
		}

		f.must(os.Remove(f.path("access")))
		p.signal(syscall.SIGHUP)
		testenv.Eventually(t, "the log is reopened all the same", func() bool {
			p.get("/ten", 200, ten)
			return f.read("access") != ""
		})

		f.write("c.toml", "")
		f.replace("bin/ringserve", "damaged", 0o755)
		f.ctlCommand("upgrade").expectError(exitFailure, "upgrade refused", "whole, executable")
		f.relink("bin/ringserve", testenv.Program(t, "false"))
		f.ctlCommand("upgrade").expectError(exitFailure, "upgrade refused", "exit status 1")
		f.must(os.Remove(f.path("bin/ringserve")))
		f.ctlCommand("upgrade").expectError(exitFailure, "upgrade refused", "no such file")
		p.get("/ten", 200, ten)
		if p.serving() != serving {
			t.Error("the serving process changed")
		}
		f.write("c.toml", "hidden = true")
		expectParts(t, f.ctl("reload"), "in a new serving process") // A reload uses the running binary.
	})
}

func TestAReloadChangesLimitsInPlaceAndAddressesInANewProcess(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		// The idle connection sends nothing until both reloads are over.
		p := f.controlled("--head-timeout=5m", "--config", f.write("c.toml", "listen = ['127.0.0.1:0', 'unix:old']\nrate = '64KiB/s'"))
		_, download := p.stall()
		idle := p.dial()
		f.write("c.toml", "listen = ['127.0.0.1:0', 'unix:old']")
		expectParts(t, f.ctl("reload"), "in the same serving process")
		f.finish(download, 200, noise()) // At the old rate it would take minutes.

		f.write("c.toml", "listen = ['unix:new', '127.0.0.1:0']")
		expectParts(t, f.ctl("reload"), "in a new serving process", p.address)
		(&process{fixture: f, network: "unix", address: f.path("new")}).get("/ten", 200, ten)
		if _, err := os.Lstat(f.path("old")); err == nil {
			t.Error("the old socket is still there")
		}
		last := idle.request("/ten").response()
		f.finish(last, 200, ten)
		if !last.Close {
			t.Error("the replaced process keeps a connection alive")
		}
	})
}

func TestBansAndQuotasOutlastAnUpgrade(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		p := f.controlled("--client-quota=15B/1h")
		for range 2 {
			p.from("127.0.0.2").request("/ten").expect(200, ten)
		}
		f.ctl("ban", "127.0.0.3")
		for range 2 {
			f.ctl("upgrade")
			p.from("127.0.0.2").request("/ten").expect(429, "")
			p.from("127.0.0.3").request("/ten").expect(403, "")
		}
		p.get("/ten", 200, ten)
	})
}

func TestAnEarnedBanIsHandedOverAndCanBeLifted(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		p := f.controlled("--max-segments=1")
		f.write("root/big", noise())
		for range 2 {
			p.dial().request("/big", "Range: bytes=1-").response()
		}
		p.stderr.await(t, "too many segments")
		f.ctl("upgrade")
		p.get("/ten", 403, "")
		expectParts(t, f.ctl("status"), "127.0.0.1 until", "(segments)")
		expectParts(t, f.ctl("unban", "127.0.0.0/8"), "Ended 1 ban.")
		p.get("/ten", 200, ten)
	})
}

func TestACrashedProcessIsRestarted(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		p := f.controlled("--config", f.write("c.toml", "header = 'X: good'"), "--error-log", f.path("errors"))
		f.ctl("set", "slots=3")
		f.ctl("ban", "127.0.0.3")
		f.write("c.toml", "header = 'X: half edi")
		began := time.Now()
		for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGABRT, syscall.SIGTERM} {
			serving := p.serving()
			f.must(syscall.Kill(serving, signal))
			testenv.Eventually(t, "it has gone", func() bool { return !alive(serving) })
			expectParts(t, p.get("/ten", 200, ten).Get("X"), "good") // It waits in the listener's queue.
		}
		if took := time.Since(began); took < 700*time.Millisecond {
			t.Errorf("three restarts took %v, so they did not back off", took)
		}
		f.awaitStatus("all is as it was", func(now status.Status) bool {
			return now.Totals.Crashes == 2 && now.Limits.Slots == 3 && now.BanCount == 1 && len(now.Processes) == 1
		})
		expectParts(t, f.read("errors"), "a serving process crashed", "killed", "goroutine ")
	})
}

func TestNoProcessOutlivesTheSupervisor(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
			p := f.controlled("--drain-timeout=10ms")
			_, download := p.stall()
			f.ctl("upgrade")
			pids := children(p.cmd.Process.Pid)
			p.signal(signal)
			testenv.Eventually(t, "both serving processes have gone", func() bool { return len(pids) == 2 && !alive(pids[0]) && !alive(pids[1]) })
			f.expectCut(download)
			<-p.exited
		}
	})
}

func TestNoClientSlipsThroughAnUpgrade(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		p := f.controlled("--client-quota=5B/1h", "--admin=127.0.0.1:0")
		p.get("/ten", 200, ten)
		for range 5 {
			upgrade := f.ctlCommand("upgrade").start()
			for upgrade.running() && !t.Failed() {
				p.get("/ten", 429, "")
				p.admin("/healthz", 200)
			}
		}
		for range 100 {
			silent, err := net.Dial("tcp", strings.TrimPrefix(p.adminURL(""), "http://"))
			f.must(err)
			defer silent.Close()
		}
		p.admin("/healthz", 200)
	})
}

func TestWhatAReplacedProcessLeavesUnsentIsGivenBack(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		p := f.controlled("--client-quota=10MiB/1h")
		dropped, _ := p.stall()
		f.ctl("upgrade")
		f.ctl("upgrade")
		p.get("/ten", 429, "")
		dropped.stream.Close()
		testenv.Eventually(t, "the client is served again", func() bool { return p.dial().request("/ten").response().StatusCode == http.StatusOK })

		p.get("/big", 200, noise())
		serving := p.serving()
		f.must(syscall.Kill(serving, syscall.SIGTERM))
		testenv.Eventually(t, "it has gone", func() bool { return !alive(serving) })
		p.get("/ten", 429, "")
	})
}

func TestAReloadNeverFallsBackOnTheCurrentFolder(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	f.write("public/ten", "public")
	text := fmt.Sprintf("root = %q", f.path("public"))
	p := f.controlled("--config", f.write("c.toml", text))
	f.write("c.toml", "")
	f.ctlCommand("reload").expectError(exitFailure, "no longer names a root")
	p.get("/ten", 200, "public")
	p.stop()

	p = f.ringserve("--config=/dev/stdin", "--control", f.path("control"))
	p.cmd.Stdin = strings.NewReader(text)
	p.serve()
	f.ctl("upgrade")
	p.get("/ten", 200, "public")
}

func TestAnAddressCanBeRespeltButNotWidened(t *testing.T) {
	f := newFixture(t, "auto")
	p := f.controlled("--config", f.write("c.toml", "listen = '127.0.0.1:0'"))
	f.write("c.toml", fmt.Sprintf("listen = %q", p.address))
	f.ctl("reload")
	p.get("/ten", 200, ten)
	f.write("c.toml", fmt.Sprintf("listen = %q", strings.TrimPrefix(p.address, "127.0.0.1")))
	f.ctlCommand("reload").expectError(exitFailure, "this server has that port")
}

func TestTheLastGoodCertificateOutlastsACrashAndAStoppedSupervisor(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		certificate, flags := f.issue("a.test")
		p := f.controlled(append(flags, "--listen-tls=127.0.0.1:0")...)
		f.write("a.test.crt", "damaged")
		f.ctlCommand("reload").expectError(exitFailure, "only in part", "a.test.crt")
		serving := p.serving()
		f.must(syscall.Kill(serving, syscall.SIGKILL))
		testenv.Eventually(t, "it has gone", func() bool { return !alive(serving) })
		p.expectCertificate(certificate)

		p.signal(syscall.SIGSTOP)
		for start := time.Now(); time.Since(start) < 1200*time.Millisecond; time.Sleep(20 * time.Millisecond) { // Past the next look at the files.
			c := p.dial()
			_ = c.stream.SetDeadline(time.Now().Add(waitTimeout / 3))
			f.must(tls.Client(c.stream, certificate.Client).Handshake())
		}
	})
}

func TestLogsThatAreLinksOrPipes(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	f.must(syscall.Mkfifo(f.path("pipe"), 0o600))
	reader, err := os.OpenFile(f.path("pipe"), os.O_RDWR, 0)
	f.must(err)
	p := f.controlled("--error-log", f.path("pipe"), "-l", "/dev/stdout")
	reader.Close()
	f.ctlCommand("reload").expectError(exitFailure, "a pipe that nothing reads")
	p.get("/ten", 200, ten)
	p.stdout.await(t, "GET /ten")
	p.stop()

	testenv.Root(t, "open a log for another user")
	f.relink("theirs/access", f.write("precious", ""))
	f.must(os.Chown(f.path("theirs"), 65534, 65534))
	f.ringserve("-l", f.path("theirs/access")).expectError(exitFailure, "--access-log", "it is a link")
}
