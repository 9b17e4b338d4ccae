package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ringserve/ringserve/bench/internal/lab"
	"github.com/ringserve/ringserve/bench/internal/report"
	"github.com/ringserve/ringserve/bench/internal/servers"
)

// labFlags are those of run, vary and compare.
type labFlags struct {
	Workloads      []string      `placeholder:"NAME" help:"Any of ${workloads}; or all. By default ${defaults}, and for vary all that a switch can affect."`
	Servers        []string      `placeholder:"NAME" help:"Any of ${servers}. By default all that are installed."`
	Quick          bool          `help:"Fewer workloads, and two short rounds."`
	Rounds         int           `placeholder:"N" help:"Rounds for each server: by default 6."`
	Duration       time.Duration `placeholder:"TIME" help:"The measured part of a round: by default the workload's own, mostly 1s to 6s."`
	Warmup         time.Duration `placeholder:"TIME" help:"The part before it: by default the workload's own, up to 6s."`
	Out            string        `placeholder:"DIR" default:"bench-results" help:"Where to write the report (${default})."`
	Data           string        `placeholder:"DIR" help:"Keep the files to serve here, for later runs. By default they are temporary."`
	Ringserve      string        `placeholder:"PATH" help:"The binary to measure: by default the one beside this program, or else built from the checkout."`
	RingserveFlags string        `placeholder:"FLAGS" help:"Further flags for ringserve, separated by spaces."`

	Tree   string `placeholder:"DIR" help:"Serve your own files, which are only read, in place of the workloads."`
	Replay string `placeholder:"LOG" help:"Play an access log, combined or JSON, on --tree or else on generated files of its sizes."`
	Evict  bool   `help:"Drop the files of --tree or --replay from the page cache before each round."`

	LoadOn  string     `placeholder:"COMMAND" help:"Make the load on another machine, where this command runs ringserve-bench: 'ssh HOST ./ringserve-bench'."`
	Address netip.Addr `placeholder:"IP" help:"With --load-on, the IPv4 address at which the other machine reaches this one."`
}

type runCommand struct {
	Flags labFlags `embed:""`
}

func (c *runCommand) Validate() error { return c.Flags.check() }

func (c *runCommand) Run(ctx context.Context) error {
	return c.Flags.withDefaultWorkloads().execute(ctx, lab.Options{})
}

func (f labFlags) withDefaultWorkloads() labFlags {
	if len(f.Workloads) == 0 {
		f.Workloads = lab.DefaultWorkloads
		if f.Quick {
			f.Workloads = lab.QuickWorkloads
		}
	}
	return f
}

type varyCommand struct {
	Switch []string `arg:"" help:"Any of ${switches}; or all."`
	Flags  labFlags `embed:""`
}

func (c *varyCommand) Validate() error {
	if c.Flags.ownLoad() {
		return errors.New("use compare to try a switch on --tree or --replay")
	}
	for i, name := range c.Switch {
		c.Switch[i] = strings.TrimPrefix(name, "--")
	}
	return cmp.Or(choose("switch", &c.Switch, lab.SwitchNames()), c.Flags.check())
}

func (c *varyCommand) Run(ctx context.Context) error {
	f := c.Flags
	if len(f.Servers) == 0 {
		f.Servers = []string{"uring", "epoll"}
	}
	return f.execute(ctx, lab.Options{Vary: c.Switch})
}

func serverNames() (names []string) {
	for _, s := range servers.All("", "") {
		names = append(names, s.Name)
	}
	return names
}

// choose checks a list of names, expands "all" and drops repeats.
func choose(what string, names *[]string, known []string) error {
	var chosen []string
	for _, name := range *names {
		switch {
		case name == "all":
			chosen = known
		case !slices.Contains(known, name):
			return fmt.Errorf("there is no %s %q; choose from %s", what, name, strings.Join(known, ", "))
		case !slices.Contains(chosen, name):
			chosen = append(chosen, name)
		}
	}
	*names = chosen
	return nil
}

func (f *labFlags) check() error {
	if f.Rounds < 0 || f.Duration < 0 || f.Warmup < 0 {
		return errors.New("--rounds, --duration and --warmup cannot be negative")
	}
	if slices.Contains(f.Servers, "all") {
		f.Servers = nil
	}
	return cmp.Or(choose("workload", &f.Workloads, lab.WorkloadNames()), choose("server", &f.Servers, serverNames()), f.checkOwnLoad(), f.checkTwoMachines())
}

func (f *labFlags) checkTwoMachines() error {
	switch remote := strings.TrimSpace(f.LoadOn) != ""; {
	case remote != f.Address.IsValid():
		return errors.New("--load-on and --address go together")
	case remote && (!f.Address.Is4() || f.Address.IsUnspecified()):
		return errors.New("--address must be one IPv4 address of this machine")
	case remote && f.Tree != "":
		return errors.New("--load-on would offer --tree to everyone on the network; --replay alone uses generated files")
	}
	return nil
}

func (f labFlags) execute(ctx context.Context, o lab.Options) error {
	rounds := report.EnoughRounds
	if f.Quick {
		rounds = 2
	}
	o.Workloads, o.Servers, o.RingserveFlags, o.Data = f.Workloads, f.Servers, strings.Fields(f.RingserveFlags), f.Data
	o.Rounds, o.Duration, o.Warmup, o.Quick = cmp.Or(f.Rounds, rounds), f.Duration, f.Warmup, f.Quick
	o.Tree, o.Replay, o.Evict = f.Tree, f.Replay, f.Evict
	o.LoadOn, o.Address = strings.Fields(f.LoadOn), cmp.Or(f.Address, netip.AddrFrom4([4]byte{127, 0, 0, 1}))
	if h, ok := receivedHandover(); ok {
		if err := h.setUpIsolated(&o); err != nil {
			return err
		}
		return f.measure(ctx, o)
	}
	if err := os.MkdirAll(f.Out, 0o755); err != nil {
		return fmt.Errorf("%w; choose another folder with --out", err)
	}
	scratch, err := os.MkdirTemp(scratchParent(), "ringserve-bench-")
	if err != nil {
		return fmt.Errorf("%w; choose another folder with TMPDIR", err)
	}
	defer os.RemoveAll(scratch)
	o.Scratch, err = filepath.Abs(scratch)
	if err != nil {
		return err
	}
	if needsRingserve(o) {
		o.Ringserve, err = findRingserve(ctx, f.Ringserve, o.Scratch)
		if err != nil {
			return cmp.Or(ctx.Err(), err)
		}
	}
	if len(o.LoadOn) > 0 {
		o.Network = "from another machine to " + o.Address.String()
		return f.measure(ctx, o)
	}
	err = handover{Scratch: o.Scratch, Ringserve: o.Ringserve}.runIsolated(ctx)
	if !errors.Is(err, errNoNamespace) {
		return err
	}
	o.Network = fmt.Sprintf("the machine's own loopback (%v)", err)
	fmt.Fprintln(os.Stderr, "Using", o.Network)
	return f.measure(ctx, o)
}

func needsRingserve(o lab.Options) bool {
	if len(o.Contenders) > 0 {
		return slices.ContainsFunc(o.Contenders, func(c lab.Contender) bool { return c.Program == "" })
	}
	return len(o.Servers) == 0 || slices.ContainsFunc(o.Servers, servers.IsRingserve)
}

func (f labFlags) measure(ctx context.Context, o lab.Options) error {
	status := newStatusLine()
	o.Progress = status.show
	o.Finished = func(s *report.Section) {
		status.clear()
		fmt.Println(s.Table())
	}
	results, err := lab.Run(ctx, o)
	status.clear()
	if results == nil || len(results.Sections) == 0 {
		return err
	}
	results.Command = commandLine()
	fmt.Print(results.Answers(), results.Conditions())
	if err := results.Save(f.Out); err != nil {
		return err
	}
	fmt.Printf("%-16s%s\n", "Report:", filepath.Join(f.Out, "report.html"))
	for _, s := range results.Sections {
		if slices.ContainsFunc(s.Entries, func(e *report.Entry) bool { return e.Failed == "" }) {
			return err
		}
	}
	return cmp.Or(err, errors.New("nothing was measured"))
}

func commandLine() string {
	words := []string{"ringserve-bench"}
	for _, arg := range os.Args[1:] {
		if arg == "" || strings.ContainsAny(arg, " \t") {
			arg = strconv.Quote(arg)
		}
		words = append(words, arg)
	}
	return strings.Join(words, " ")
}
