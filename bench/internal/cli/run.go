package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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

// labFlags are those of both run and vary.
type labFlags struct {
	Workloads      []string      `placeholder:"NAME" help:"Any of ${workloads}; or all. By default ${defaults}, and for vary all that a switch can affect."`
	Servers        []string      `placeholder:"NAME" help:"Any of ${servers}. By default all that are installed."`
	Quick          bool          `help:"Fewer workloads, and two short rounds."`
	Rounds         int           `placeholder:"N" help:"Rounds for each server: by default 6."`
	Duration       time.Duration `placeholder:"TIME" help:"The measured part of a round: by default 1s, and 6s or more on the disk."`
	Warmup         time.Duration `placeholder:"TIME" help:"The part before it: by default 300ms, and 1.5s or more on the disk."`
	Out            string        `placeholder:"DIR" default:"bench-results" help:"Where to write the report (${default})."`
	Data           string        `placeholder:"DIR" help:"Keep the files to serve here, for later runs. By default they are temporary."`
	Ringserve      string        `placeholder:"PATH" help:"The binary to measure: by default the one beside this program, or else built from the checkout."`
	RingserveFlags string        `placeholder:"FLAGS" help:"Further flags for ringserve, separated by spaces."`
}

type runCommand struct {
	Flags labFlags `embed:""`
}

func (c *runCommand) Validate() error { return c.Flags.check() }

func (c *runCommand) Run(ctx context.Context) error {
	f := c.Flags
	if len(f.Workloads) == 0 {
		f.Workloads = lab.DefaultWorkloads
		if f.Quick {
			f.Workloads = lab.QuickWorkloads
		}
	}
	return f.execute(ctx, nil)
}

type varyCommand struct {
	Switch []string `arg:"" help:"Any of ${switches}; or all."`
	Flags  labFlags `embed:""`
}

func (c *varyCommand) Validate() error {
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
	return f.execute(ctx, c.Switch)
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
	return cmp.Or(choose("workload", &f.Workloads, lab.WorkloadNames()), choose("server", &f.Servers, serverNames()))
}

func (f labFlags) execute(ctx context.Context, vary []string) error {
	rounds := report.EnoughRounds
	if f.Quick {
		rounds = 2
	}
	o := lab.Options{
		Workloads: f.Workloads, Servers: f.Servers, Vary: vary,
		Rounds: cmp.Or(f.Rounds, rounds), Duration: f.Duration, Warmup: f.Warmup, Quick: f.Quick,
		RingserveFlags: strings.Fields(f.RingserveFlags), Data: f.Data,
	}
	if h, ok := receivedHandover(); ok {
		if err := h.setUpIsolated(&o); err != nil {
			return err
		}
		return f.measure(ctx, o)
	}
	if err := os.MkdirAll(f.Out, 0o755); err != nil {
		return fmt.Errorf("%w; choose another folder with --out", err)
	}
	// The default is not /tmp, which is often in memory.
	scratch, err := os.MkdirTemp(cmp.Or(os.Getenv("TMPDIR"), "/var/tmp"), "ringserve-bench-")
	if err != nil {
		return fmt.Errorf("%w; choose another folder with TMPDIR", err)
	}
	defer os.RemoveAll(scratch)
	o.Scratch, err = filepath.Abs(scratch)
	if err != nil {
		return err
	}
	if len(f.Servers) == 0 || slices.ContainsFunc(f.Servers, servers.IsRingserve) {
		o.Ringserve, err = findRingserve(ctx, f.Ringserve, o.Scratch)
		if err != nil {
			return cmp.Or(ctx.Err(), err)
		}
	}
	err = handover{Scratch: o.Scratch, Ringserve: o.Ringserve}.runIsolated(ctx)
	if !errors.Is(err, errNoNamespace) {
		return err
	}
	o.Network = fmt.Sprintf("the machine's own loopback (%v)", err)
	fmt.Fprintln(os.Stderr, "Using", o.Network)
	return f.measure(ctx, o)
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
		if strings.ContainsAny(arg, " \t") {
			arg = strconv.Quote(arg)
		}
		words = append(words, arg)
	}
	return strings.Join(words, " ")
}
