package lab

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ringserve/ringserve/bench/internal/dataset"
	"github.com/ringserve/ringserve/bench/internal/host"
	"github.com/ringserve/ringserve/bench/internal/load"
	"github.com/ringserve/ringserve/bench/internal/report"
	"github.com/ringserve/ringserve/bench/internal/servers"
	"github.com/ringserve/ringserve/internal/ports"
)

const startLimit = 20 * time.Second

var (
	errExited  = errors.New("the server exited")
	errNoHTTP2 = errors.New("the server does not offer HTTP/2")
)

// A trial is one round of one server, from its start to its end.
type trial struct {
	*lab
	workload
	server   servers.Server
	entry    *report.Entry
	counting bool // This round only counts system calls.

	dir         string
	addr        netip.AddrPort
	url         string
	certificate []byte
	cgroup      *host.Cgroup
	process     *host.Process
	syscalls    host.SyscallCounter
	toolCPU     time.Duration // What dd or sync has used.
}

func (t *trial) run(ctx context.Context) error {
	if t.uploading() {
		return t.runUploads(ctx)
	}
	if err := t.setCache(); err != nil {
		return err
	}
	return t.runServer(ctx)
}

func (t *trial) runServer(ctx context.Context) (err error) {
	t.dir = filepath.Join(t.Scratch, "server")
	defer os.RemoveAll(t.dir)
	if t.budget != nil {
		t.cgroup, err = t.lab.cgroup(t.workload)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, t.cgroup.Remove()) }()
	}
	addr, portHolder, err := ports.Reserve(t.Address)
	if err != nil {
		return err
	}
	defer portHolder.Close()
	t.addr = addr
	if err := t.start(); err != nil {
		return err
	}
	err = t.await(ctx)
	if err == nil {
		t.entry.Log = t.log()
		err = t.measure(ctx)
	}
	if t.process.Exited() {
		err = errExited
	}
	if t.cgroup != nil {
		err = errors.Join(err, t.cgroup.Unthrottle())
	}
	if ending := t.process.Stop(); errors.Is(err, errExited) {
		t.entry.Log = t.log()
		return fmt.Errorf("%w (%s): %s", err, ending, t.entry.Log[strings.LastIndexByte(t.entry.Log, '\n')+1:])
	}
	return err
}

// setCache evicts the files of a cold workload. It then reads the probe's file, which charges its
// pages to the lab, so that no server's memory limit can evict them.
func (t *trial) setCache() error {
	if t.cached() {
		return nil
	}
	if t.own() {
		return t.data.Evict(t.files)
	}
	return errors.Join(t.data.Evict(slices.Concat(t.files, t.stalled)), t.data.Warm([]dataset.File{smallFile}))
}

func (t *trial) start() (err error) {
	job := t.job()
	setup := t.server.Setup(job)
	t.entry.Setup = setup
	if err := errors.Join(os.Mkdir(t.dir, 0o755), os.WriteFile(job.ConfigFile(), []byte(setup.Config), 0o644)); err != nil {
		return err
	}
	t.url = job.Scheme() + "://" + t.addr.String()
	if t.tls {
		t.certificate, err = job.Certify()
		if err != nil {
			return err
		}
	}
	log, err := os.Create(t.dir + ".log")
	if err != nil {
		return err
	}
	defer log.Close()
	if err := giveToServer(t.dir); err != nil {
		return err
	}
	cmd := t.launch(context.Background(), setup.Command) // Process.Stop ends a server.
	// The environment is minimal, so that no inherited variable tunes a server.
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.dir}, setup.Env...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = t.dir, log, log
	t.process, err = host.Start(cmd)
	return err
}

func (t *trial) job() servers.Job {
	cpus, _ := t.assignCPUs(t.workload)
	return servers.Job{
		Kind: t.kind, Addr: t.addr, Root: t.Data, Dir: t.dir, CPUs: len(cpus),
		Connections: t.clients.Clients + len(t.stalled) + 1, Descriptors: host.Descriptors(),
		TLS: t.tls, HTTP2: t.http2(), Close: t.clients.Close, Ranges: t.clients.Range > 0, Buffer: t.buffer(), Path: t.files[0].Path, Size: t.files[0].Size,
		AllSmall: t.own() && t.cached() && t.meanSize <= 16*kib, Total: t.uploadSize(),
	}
}

// launch returns a command that runs a program as a server is run: pinned, within its budget and unprivileged.
func (t *trial) launch(ctx context.Context, command []string) *exec.Cmd {
	cpus, _ := t.assignCPUs(t.workload)
	args := []string{"launch"}
	for _, cpu := range cpus {
		args = append(args, fmt.Sprint("--cpu=", cpu))
	}
	if t.cgroup != nil {
		for _, dir := range t.cgroup.Dirs() {
			args = append(args, "--cgroup="+dir)
		}
	}
	return exec.CommandContext(ctx, t.self, slices.Concat(args, []string{"--"}, command)...)
}

// log returns the start of what the server has printed.
func (t *trial) log() string {
	f, err := os.Open(t.dir + ".log")
	if err != nil {
		return ""
	}
	defer f.Close()
	text, _ := io.ReadAll(io.LimitReader(f, 4*kib))
	return strings.TrimSpace(string(text))
}

// await returns once the server answers.
func (t *trial) await(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	for {
		c, err := new(net.Dialer).DialContext(ctx, "tcp4", t.addr.String())
		if err == nil {
			c.Close()
			break
		}
		if t.process.Exited() || ctx.Err() != nil {
			return fmt.Errorf("the server never listened: %w", err)
		}
		time.Sleep(5 * time.Millisecond)
	}
	if t.kind == servers.Echo {
		return nil
	}
	return t.firstRequest(ctx)
}

// firstRequest checks that the server can send a file, and that it speaks the workload's protocol.
func (t *trial) firstRequest(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, t.url+t.first(), nil)
	if err != nil {
		return err
	}
	transport := &http.Transport{
		DisableKeepAlives: true, DisableCompression: true, TLSClientConfig: servers.Trust(t.certificate), ForceAttemptHTTP2: t.http2(),
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return fmt.Errorf("the first request failed: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the first request got %s; can every user read %s?", response.Status, t.Data)
	}
	if t.http2() && response.ProtoMajor != 2 {
		return errNoHTTP2
	}
	// A client of crypto/tls cannot choose TLS 1.3's cipher, so the lab can only report another one.
	if t.tls {
		cipher := tls.CipherSuiteName(response.TLS.CipherSuite)
		if note := "used " + cipher + ", not AES-128-GCM"; !strings.Contains(cipher, "AES_128_GCM") && !slices.Contains(t.entry.Notes, note) {
			t.entry.Notes = append(t.entry.Notes, note)
		}
	}
	return nil
}

func (t *trial) runLoad(ctx context.Context, plan load.Plan) ([]*load.Result, error) {
	if t.agent == nil {
		plan.TLS = servers.Trust(t.certificate)
		return load.Run(ctx, plan)
	}
	for i := range plan.Groups {
		plan.Groups[i].OwnAddress = false // Only loopback has addresses to spare.
	}
	return t.agent.Run(plan, t.certificate)
}

func (t *trial) measure(ctx context.Context) (err error) {
	t.process.FindMembers()
	t.process.AwaitIdle(time.Second)
	t.process.ResetPeaks()
	if t.counting {
		t.syscalls, err = t.process.CountSyscalls()
		if err != nil {
			t.entry.Notes = append(t.entry.Notes, "system calls n/a: "+err.Error())
			return nil
		}
		defer t.syscalls.Close()
	}
	var before, after usage
	var memory int64
	var syncErr error
	plan := load.Plan{
		Addr: t.addr, Groups: t.groups(t.loadCPUCount()), Warmup: t.warmup, Duration: t.duration,
		Opened: func() { t.process.FindMembers(); before = t.usage() },
		Closed: func() { after, memory = t.usage(), t.process.PeakMemory() },
	}
	if t.server.Name == servers.SyncedPeer {
		plan.Finished = func() { syncErr = t.syncUploads(ctx) }
	}
	results, err := t.runLoad(ctx, plan)
	if err != nil {
		return err
	}
	t.record(results, before, after, memory)
	return syncErr
}

// record adds a round's errors and figures to the server's entry.
func (t *trial) record(results []*load.Result, before, after usage, memory int64) {
	for _, r := range results {
		if t.counting {
			delete(r.Errors, load.NeverAnswered) // This round may be shorter, so a client's turn may not have come.
		}
		t.entry.AddErrors(r.Errors)
	}
	if t.counting {
		t.entry.Counted = t.syscallFigures(results[0], after.syscalls-before.syscalls)
		return
	}
	figures := t.figures(results, before, after)
	figures[report.Memory] = float64(memory) / mib
	t.entry.Rounds = append(t.entry.Rounds, figures)
}
