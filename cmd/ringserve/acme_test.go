package main

import (
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/status"
	"github.com/ringserve/ringserve/internal/testenv"
)

const ninetyDays = 90 * 24 * time.Hour

// unusedAuthority is for servers that must refuse to start.
const unusedAuthority = "--acme-directory=https://127.0.0.1:1/dir"

func newAuthority(t *testing.T, lifetime time.Duration) *authority {
	t.Parallel()
	return newFixture(t, "auto").startAuthority(lifetime)
}

// acmeProcess returns the serving process's only child.
func (p *process) acmeProcess() int {
	p.t.Helper()
	pids := children(p.serving())
	if len(pids) != 1 {
		p.t.Fatalf("the serving process has the children %v", pids)
	}
	return pids[0]
}

func (f *fixture) awaitCertificateStatus(what string, holds func(status.Certificate) bool) status.Certificate {
	f.t.Helper()
	return f.awaitStatus(what, func(now status.Status) bool { return len(now.Certificates) > 0 && holds(now.Certificates[0]) }).Certificates[0]
}

func (f *fixture) awaitACMEProblem(part string) status.Certificate {
	f.t.Helper()
	return f.awaitCertificateStatus("the problem holds "+part, func(c status.Certificate) bool { return strings.Contains(c.Problem, part) })
}

// recordFile returns the name in the fixture of a.test's record.
func (a *authority) recordFile() string {
	a.t.Helper()
	found, _ := filepath.Glob(a.path("state/acme") + "/*/a.test.json")
	if len(found) != 1 {
		a.t.Fatalf("the records are %q", found)
	}
	return strings.TrimPrefix(found[0], a.dir)
}

func TestACMEByHTTPWhateverTheRules(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		a := f.startAuthority(ninetyDays)
		p := a.command("--listen", a.at(challengeHTTPPort), "--listen-tls", a.at(otherTLSPort), "--redirect-https", "--allow=192.0.2.0/24",
			"--protect=/", "--secret-file", f.write("secret", strings.Repeat("0123456789abcdef", 4)),
			"--config", f.write("c.toml", "[[rule]]\nprefix = '/'\ndeny = ['127.0.0.0/8']")).serve()
		a.awaitCertificate(otherTLSPort, "a.test", nil)
		p.stdout.await(t, "GET /.well-known/acme-challenge/")

		_, rest, _ := strings.Cut(p.stdout.String(), "GET ")
		finished, _, _ := strings.Cut(rest, " ")
		p.get(finished, 403, "")
		p.get("/ten", 403, "")
	})
}

func TestACMEByTLSALPNAndARestartOrdersNothing(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		a := f.startAuthority(ninetyDays)
		flags := []string{"--acme=A.test., Bücher.test", "--acme-email=ada@a.test", "--admin=127.0.0.1:0"}
		p := a.serve(flags...)
		first := a.awaitCertificate(challengeTLSPort, "a.test", nil)
		a.awaitCertificate(challengeTLSPort, "xn--bcher-kva.test", nil)
		p.stderr.await(t, `msg="got a certificate" domain=a.test`)
		expectParts(t, p.stderr.String(), "terms=data:text/plain", "Certificates for a.test, xn--bcher-kva.test are kept in")
		expectParts(t, p.admin("/metrics", 200), `ringserve_certificate_days_left{domain="a.test"} 89.9`)
		expectParts(t, f.ctl("status"), "a.test: 90.0 days left; next order at")
		client := p.acmeProcess()
		expectConfined(t, client)
		expectPrivate(t, f.path("state/acme"))
		p.stop()
		testenv.Eventually(t, "the ACME process exits", func() bool { return !alive(client) })

		asked := a.advices.Load()
		p = a.serve(flags...)
		a.expectCertificate(first)
		testenv.Eventually(t, "both certificates have been considered", func() bool { return a.advices.Load() >= asked+2 })
		a.expectOrders(2)
		expectNoParts(t, p.stderr.String(), "terms=")
	})
}

func expectConfined(t *testing.T, pid int) {
	t.Helper()
	state, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		t.Fatal(err)
	}
	expectParts(t, string(state), "NoNewPrivs:\t1", "CapEff:\t0000000000000000")
	expectNoParts(t, string(state), "Uid:\t0")
}

func expectPrivate(t *testing.T, folder string) {
	t.Helper()
	err := filepath.Walk(folder, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		return err
	})
	if err != nil && !os.IsNotExist(err) { // A temporary file may be renamed meanwhile.
		t.Error(err)
	}
}

func TestACMERenewsByItselfDuringADownload(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.write("root/big", noise())
		a := f.startAuthority(4 * time.Second)
		p := a.serve()
		serving := p.serving()
		var download *http.Response
		var first *x509.Certificate
		testenv.Eventually(t, "a download starts", func() bool {
			c, leaf, err := a.connect(challengeTLSPort, "a.test")
			if err == nil {
				download, first = c.request("/big").response(), leaf
			}
			return err == nil
		})
		a.awaitCertificate(challengeTLSPort, "a.test", first)
		f.finish(download, 200, noise())
		if p.serving() != serving {
			t.Error("the renewal replaced the serving process")
		}
	})
}

func TestACMEFollowsAdviceThroughAnOutage(t *testing.T) {
	a := newAuthority(t, ninetyDays)
	a.serve()
	first := a.awaitCertificate(challengeTLSPort, "a.test", nil)
	a.ctl("reload") // The first reload finds a storage that the start did not, so it replaces the process.
	testenv.Eventually(t, "the advice is stored", func() bool { return strings.Contains(a.read(a.recordFile()), "window_end") })
	a.adviseRenewal(first)
	// Only orders fail, so that the advice arrives.
	a.fail(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			dropConnection(w, r)
		}
		a.routes.ServeHTTP(w, r)
	})
	expectParts(t, a.ctl("reload"), "in the same serving process")
	if c := a.awaitACMEProblem("performing request"); c.DaysLeft < 89 {
		t.Errorf("the status is %+v", c)
	}
	a.expectCertificate(first)

	a.fault.Store(nil)
	a.awaitCertificate(challengeTLSPort, "a.test", first)
	a.awaitCertificateStatus("the problem is gone", func(c status.Certificate) bool { return c.Problem == "" })
	if a.replacing.Load() != 1 {
		t.Error("the renewal did not name the certificate that it replaces")
	}
}

func TestACMEAuthorityThatIsDownAtTheStart(t *testing.T) {
	a := newAuthority(t, ninetyDays)
	a.fail(dropConnection)
	p := a.serve("--listen", a.at(challengeHTTPPort), "--admin=127.0.0.1:0")
	p.stderr.await(t, "cannot get a certificate")
	p.get("/ten", 200, ten)
	p.admin("/healthz", 200)
	expectParts(t, p.admin("/metrics", 200), `ringserve_certificate_days_left{domain="a.test"} 0`+"\n")
	a.fault.Store(nil)
	first := a.awaitCertificate(challengeTLSPort, "a.test", nil)
	p.stop()

	a.fail(dropConnection)
	a.serve()
	a.expectCertificate(first)
}

func TestACMERefusalOfOneNameLeavesTheOthers(t *testing.T) {
	a := newAuthority(t, ninetyDays)
	a.serve("--acme=blocked.test")
	a.awaitCertificate(challengeTLSPort, "a.test", nil)
	if c := a.awaitACMEProblem("rejectedIdentifier"); time.Until(c.NextOrder) < 10*time.Minute || c.Expires != nil {
		t.Errorf("the status is %+v", c)
	}
	a.expectOrders(2)
}

func TestACMERateLimitOutlastsARestart(t *testing.T) {
	a := newAuthority(t, ninetyDays)
	var refused atomic.Int32
	a.fail(func(w http.ResponseWriter, r *http.Request) {
		refused.Add(1)
		w.Header().Set("Retry-After", "86400")
		w.Header().Set("Content-Type", "application/problem+json")
		w.WriteHeader(http.StatusTooManyRequests)
		fmt.Fprint(w, `{"type": "urn:ietf:params:acme:error:rateLimited", "detail": "too\u001b[2Jmany"}`)
	})
	p := a.serve()
	if c := a.awaitACMEProblem("too [2Jmany"); time.Until(c.NextOrder) < 23*time.Hour {
		t.Errorf("the status is %+v", c)
	}
	p.stop()

	// Names are ordered in turn, so b.test's certificate shows that a.test has been passed over.
	a.fault.Store(nil)
	a.serve("--acme=a.test", "--acme=b.test")
	a.awaitCertificate(challengeTLSPort, "b.test", nil)
	a.expectOrders(1)
	if refused.Load() != 1 {
		t.Errorf("%d requests were refused", refused.Load())
	}
}

func TestACMEProcessIsReplacedAfterACrash(t *testing.T) {
	a := newAuthority(t, ninetyDays)
	p := a.serve()
	first := a.awaitCertificate(challengeTLSPort, "a.test", nil)
	a.must(syscall.Kill(p.acmeProcess(), syscall.SIGKILL))
	p.stderr.await(t, "started a new serving process")
	a.expectCertificate(first)
	p.acmeProcess()
	a.expectOrders(1)
}

func TestACMERestartServesWhatCanBeRead(t *testing.T) {
	a := newAuthority(t, ninetyDays)
	p := a.serve("--acme=a.test", "--acme=b.test")
	kept := a.awaitCertificate(challengeTLSPort, "b.test", nil)
	record := a.recordFile()
	testenv.Eventually(t, "the advice is stored", func() bool { return strings.Contains(a.read(record), "window_end") })
	a.write(record, "damaged")
	a.must(syscall.Kill(p.serving(), syscall.SIGKILL))
	p.stderr.await(t, "restarted with something missing")
	if !a.awaitCertificate(challengeTLSPort, "b.test", nil).Equal(kept) {
		t.Error("b.test has another certificate")
	}
	a.awaitACMEProblem("is damaged")
	a.expectFile(record, "damaged")

	a.must(os.Remove(a.path(record)))
	a.ctl("reload")
	a.awaitCertificate(challengeTLSPort, "a.test", nil)
	a.expectOrders(3)
}

// The packaged unit's root may not change a file's owner, or write in another user's folder.
func TestACMEWithTheUnitsCapabilitiesAndAChroot(t *testing.T) {
	testenv.Root(t, "drop capabilities")
	a := newAuthority(t, ninetyDays)
	state := filepath.Dir(a.path("state/acme"))
	a.must(errors.Join(os.Chown(state, 0, nobodyID), os.Chmod(state, 0o770)))
	a.command("--listen-tls", a.at(challengeTLSPort), "--chroot").
		through("setpriv", "--bounding-set=-all,+net_bind_service,+setuid,+setgid,+kill,+sys_chroot,+dac_read_search").serve()
	a.expectCertificate(a.awaitCertificate(challengeTLSPort, "a.test", nil))
}

func TestACMEStorageIsNeverServedOrOverwritten(t *testing.T) {
	a := newAuthority(t, ninetyDays)
	a.must(os.Symlink("root", a.path("state"))) // The storage is in the root, by way of a link, and is still to be made.
	p := a.serve()
	first := a.awaitCertificate(challengeTLSPort, "a.test", nil)
	record := a.recordFile()
	c, _, err := a.connect(challengeTLSPort, "a.test")
	a.must(err)
	c.request(strings.TrimPrefix(record, "/state"), closeAfter).expect(403, "")
	a.expectCertificate(first)
	p.stop()

	for content, want := range map[string]string{`{"version": 1, "chain": "x"}`: "is damaged", "": "is damaged", `{"version": 2}`: "from a later release"} {
		a.write(record, content)
		for _, command := range []string{"check", "serve"} {
			a.command(command, "--listen-tls", a.at(challengeTLSPort)).expectError(exitFailure, "--acme-storage", "a.test.json", want)
		}
		a.expectFile(record, content)
	}
}

func TestACMEForAUserWhoIsNotRoot(t *testing.T) {
	a := newAuthority(t, ninetyDays)
	a.must(os.Chmod(a.dir, 0o777)) // It is the user's home.
	p := a.ringserve("--acme=a.test", "--acme-directory", a.directory, "--listen-tls", a.at(challengeTLSPort)).
		with("SSL_CERT_FILE=" + a.path("authority.crt")).unprivileged().serve()
	a.expectCertificate(a.awaitCertificate(challengeTLSPort, "a.test", nil))
	expectParts(t, p.stderr.String(), "are kept in "+a.dir+"/.local/state/ringserve/acme\n")
	expectNoParts(t, p.stderr.String(), "widens")
}

func TestACMEProcessReachesOnlyTheAuthoritysPort(t *testing.T) {
	if abi, _ := ll.LandlockGetABIVersion(); abi < 4 {
		t.Skip("needs Landlock's rules for TCP, from Linux 6.7")
	}
	a := newAuthority(t, ninetyDays)
	a.fail(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "https://"+a.at(pebblePort)+"/dir", http.StatusFound)
	})
	a.serve()
	a.awaitACMEProblem("connect: permission denied")
}

func TestACMEUnderTheReleasedSupervisor(t *testing.T) {
	t.Parallel()
	released := buildRelease(t)
	a := newFixture(t, "auto").startAuthority(ninetyDays)
	config := a.write("c.toml", "listen = ['127.0.0.1:0']")
	p := a.program(a.installFrom(released), "root", "--config", config, "--control", a.path("control")).with("SSL_CERT_FILE=" + a.path("authority.crt")).serve()
	a.install()
	a.ctl("upgrade")
	a.write("c.toml", fmt.Sprintf("listen-tls = [%q]\nacme = ['a.test']\nacme-directory = %q\nacme-storage = 'acme'", a.at(challengeTLSPort), a.directory))
	a.ctl("reload")
	first := a.awaitCertificate(challengeTLSPort, "a.test", nil)

	// That supervisor does not replace a serving process on request.
	a.must(syscall.Kill(p.acmeProcess(), syscall.SIGKILL))
	p.stderr.await(t, "restart the server")
	a.awaitACMEProblem("has ended")
	a.expectCertificate(first)
}

func TestACMEMistakes(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	for name, want := range map[string]string{
		"*.a.test": "wildcard", "192.0.2.1": "IP address", "[::1]": "IP address", "https://a.test/": "not a domain name", "a.test:443": "not a domain name",
		"a..test": "not a domain name", "../a.test": "not a domain name", "_account": "not a domain name", "-a.test": "not a domain name",
		"1.2.3": "not a domain name", ".": "not a domain name", "a.test..": "not a domain name", strings.Repeat("a", 64) + ".test": "not a domain name",
	} {
		f.ringserve("check", unusedAuthority, "--acme="+name).expectError(exitUsage, "--acme", want)
	}

	_, certificate := f.issue("a.test")
	base := "--acme=a.test --listen-tls=127.0.0.1:0 " + unusedAuthority + " --acme-storage=" + f.path("acme") + " "
	for flags, want := range map[string]string{
		base + strings.Join(certificate, " "):            "leave out --tls-cert",
		base + "--acme-email=ada":                        "--acme-email",
		base + "--acme-directory=http://127.0.0.1:1/dir": "https://",
		base + "--acme-storage=" + f.dir:                 "a folder of their own",
		base + "--acme-storage=" + f.path("root/ten"):    "not a directory",
		"--acme-email=ada@a.test":                        "add --acme",
	} {
		f.expectCheckLikeStart(flags, want, unchanged)
	}
	f.must(os.Mkdir(f.path("acme"), 0o555))
	f.expectCheckLikeStart(base, "cannot write in "+f.path("acme")+": permission denied", (*process).unprivileged)
	f.ringserve("--acme=a.test", "--listen=127.0.0.1:0", unusedAuthority, "--acme-storage", f.path("acme")).expectError(exitFailure, "add --listen-tls")
}

func TestACMECheckChangesNothing(t *testing.T) {
	a := newAuthority(t, ninetyDays)
	a.fail(func(http.ResponseWriter, *http.Request) { t.Error("check has contacted the authority") })
	check := a.command("check", "--listen-tls", a.at(challengeTLSPort))
	before := a.snapshot()
	expectParts(t, check.start().expectExit(0).stdout.String(), "acme = ['a.test']")
	if after := a.snapshot(); after != before {
		t.Errorf("check changed\n%s\nto\n%s", before, after)
	}
}
