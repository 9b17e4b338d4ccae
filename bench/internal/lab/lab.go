// Package lab runs the experiments: it starts each server afresh for each round,
// loads it, and accounts for what it used.
package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/ringserve/ringserve/bench/internal/dataset"
	"github.com/ringserve/ringserve/bench/internal/host"
	"github.com/ringserve/ringserve/bench/internal/remote"
	"github.com/ringserve/ringserve/bench/internal/report"
	"github.com/ringserve/ringserve/bench/internal/servers"
)

// Options describe a run. The names in them must be valid.
type Options struct {
	Workloads  []string
	Servers    []string    // Empty means all that are installed.
	Vary       []string    // Switches to vary, in place of comparing servers.
	Contenders []Contender // Ways to run ringserve, in place of comparing servers.

	// The user's own folder and access log, either of which takes the place of Workloads.
	Tree, Replay string
	Evict        bool // Drop their files from the page cache before each round.

	LoadOn  []string   // The command that runs this program on the machine that makes the load, if any.
	Address netip.Addr // Where the servers listen.

	Rounds           int
	Duration, Warmup time.Duration // Zero means each workload's own.
	Quick            bool

	Ringserve      string
	RingserveFlags []string
	Scratch        string // An empty folder, which the caller removes.
	Data           string // Empty means beneath Scratch.
	Network        string // How the network was arranged, for the report.

	Progress func(text string)
	Finished func(*report.Section)
}

type lab struct {
	Options
	self                 string // This program, where the servers' user can run it.
	data                 dataset.Dir
	serverCPUs, loadCPUs []int
	userLoad             []workload    // The workload of Tree or Replay, if there is one.
	agent                *remote.Agent // It is nil if the load comes from this machine.
	noSyscalls           error         // Why system calls are not counted.
}

// A comparison is one workload and the servers that run it in turn.
type comparison struct {
	workload
	servers []servers.Server
	varied  string // If set, the first server is the baseline of the others.
}

// Run runs the experiments. If it is interrupted, it returns the finished sections with the error.
func Run(ctx context.Context, o Options) (*report.Results, error) {
	// A server is signalled when the thread that started it ends, so this one must last.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	l := &lab{Options: o, noSyscalls: host.CanCountSyscalls()}
	if err := l.setUpFolders(); err != nil {
		return nil, err
	}
	results := &report.Results{
		Started: time.Now().UTC(), Machine: host.Describe(string(l.data)), Method: l.method(), Versions: map[string]string{},
	}
	if l.Tree != "" || l.Replay != "" {
		w, err := l.ownWorkload(ctx)
		if err != nil {
			return nil, err
		}
		l.userLoad, l.Workloads = []workload{w}, []string{w.name}
	}
	if len(l.LoadOn) > 0 {
		if err := l.startAgent(ctx); err != nil {
			return nil, err
		}
		defer l.agent.Close()
		results.LoadMachine = &l.agent.Machine
	}
	chosen, err := l.chooseServers(ctx, results)
	if err != nil {
		return nil, err
	}
	comparisons := l.comparisons(chosen)
	if len(comparisons) == 0 {
		return nil, errors.New("none of these servers takes part in any of these workloads")
	}
	for i, c := range comparisons {
		l.Progress = func(text string) { o.Progress(fmt.Sprintf("[%d/%d] %s: %s", i+1, len(comparisons), c.title(), text)) }
		section := l.runComparison(ctx, c)
		if ctx.Err() != nil {
			return results, ctx.Err()
		}
		results.Sections = append(results.Sections, section)
		l.Finished(section)
	}
	return results, nil
}

// setUpFolders prepares the folders. Programs are copied, since the servers' user may not reach the
// originals, and so that a rebuild cannot change them between rounds.
func (l *lab) setUpFolders() (err error) {
	syscall.Umask(0o022)
	l.Data, err = filepath.Abs(cmp.Or(l.Tree, l.Data, filepath.Join(l.Scratch, "data")))
	if err != nil {
		return err
	}
	l.data = dataset.Dir(l.Data)
	bin := filepath.Join(l.Scratch, "bin")
	if err := errors.Join(os.Chmod(l.Scratch, 0o755), os.MkdirAll(l.Data, 0o755), os.Mkdir(bin, 0o755)); err != nil {
		return err
	}
	l.self, err = copyProgram("/proc/self/exe", bin+"/ringserve-bench")
	if err != nil {
		return err
	}
	if l.Ringserve != "" {
		l.Ringserve, err = copyProgram(l.Ringserve, bin+"/ringserve")
		if err != nil {
			return err
		}
	}
	l.serverCPUs, l.loadCPUs, err = host.SplitCPUs()
	// The spare Ps are for the probe and the clock, and keep the runtime from taking one from a loop.
	runtime.GOMAXPROCS(len(l.loadCPUs) + 4)
	return err
}

func copyProgram(from, to string) (string, error) {
	program, err := os.ReadFile(from)
	if err != nil {
		return "", err
	}
	return to, os.WriteFile(to, program, 0o755)
}

func (l *lab) method() report.Method {
	m := report.Method{
		Network:  l.Network + ", congestion control " + host.CongestionControl(),
		User:     "the user who owns the files",
		Syscalls: "counted at a tracepoint, in a separate round",
		Rounds:   l.Rounds,
	}
	if os.Geteuid() == 0 {
		m.User = fmt.Sprintf("user %d, who has no privileges and does not own the files", host.Nobody)
	}
	if l.noSyscalls != nil {
		m.Syscalls = "n/a: " + l.noSyscalls.Error()
	}
	return m
}

// chooseServers returns the chosen servers, and records their versions.
func (l *lab) chooseServers(ctx context.Context, results *report.Results) (chosen []servers.Server, err error) {
	if len(l.Contenders) > 0 {
		return l.contenders(ctx, results)
	}
	for _, s := range servers.All(l.Ringserve, l.self) {
		named := slices.Contains(l.Servers, s.Name)
		switch {
		case !named && len(l.Servers) > 0:
		case s.Program == "" && named:
			return nil, fmt.Errorf("%s is not installed; put it on PATH, or leave it out of --servers", s.Name)
		case s.Program == "":
			results.Method.Absent = append(results.Method.Absent, s.Name)
		default:
			if servers.IsRingserve(s.Name) {
				s.Flags = l.RingserveFlags
			}
			chosen = append(chosen, s)
			results.Versions[s.Name] = s.Version(ctx)
		}
	}
	return chosen, nil
}

func (l *lab) comparisons(chosen []servers.Server) (all []comparison) {
	if len(l.Vary) > 0 {
		return l.variations(chosen)
	}
	for _, name := range l.Workloads {
		for _, w := range l.named(name) {
			able := slices.DeleteFunc(slices.Clone(chosen), func(s servers.Server) bool { return !s.Does(w.kind, w.tls) })
			if i := slices.IndexFunc(able, func(s servers.Server) bool { return s.Name == "go" }); i >= 0 && w.asksForIndex() {
				able, w.notes = slices.Delete(able, i, i+1), append(w.notes, "go is left out, since it redirects requests for index.html")
			}
			c := comparison{workload: w, servers: able}
			if len(l.Contenders) > 0 {
				c.varied = "compare"
			}
			if len(able) > 0 {
				all = append(all, c)
			}
		}
	}
	return all
}

// named returns the workload of a name, or its series, with the times asked for.
func (l *lab) named(name string) (series []workload) {
	for _, w := range append(catalog(len(l.serverCPUs)), l.userLoad...) {
		if w.name != name {
			continue
		}
		if l.Quick && w.uploading() {
			w = uploads(w.name, len(w.files), w.files[0].Size/quickUploadDivisor)
		} else if l.Quick {
			w.warmup, w.duration = w.warmup/3, w.duration*3/10
		}
		if l.Duration > 0 && !w.toTheEnd {
			w.duration = l.Duration
		}
		if l.Warmup > 0 && !w.toTheEnd {
			w.warmup = l.Warmup
		}
		series = append(series, w)
	}
	return series
}
