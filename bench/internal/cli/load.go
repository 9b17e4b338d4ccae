package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"runtime"
	"time"

	"github.com/ringserve/ringserve/bench/internal/host"
	"github.com/ringserve/ringserve/bench/internal/load"
	"github.com/ringserve/ringserve/bench/internal/report"
)

type loadCommand struct {
	URL         *url.URL      `arg:"" name:"url" help:"An http:// URL of a server that you may load."`
	Connections int           `short:"c" default:"64" help:"Connections at once."`
	Threads     int           `short:"t" default:"1" help:"Threads to share them."`
	Duration    time.Duration `short:"d" default:"10s" help:"The measured time."`
	Warmup      time.Duration `default:"1s" help:"The time before it."`
	Pipeline    int           `default:"1" help:"Requests sent together on a connection."`
	Rate        float64       `placeholder:"N" help:"Requests a second, on a fixed schedule. By default as many as are answered."`
	Close       bool          `help:"Make a connection for each request."`
}

func (c *loadCommand) Validate() error {
	switch {
	case c.URL == nil:
		return nil // The parser reports that.
	case c.URL.Scheme != "http" || c.URL.Hostname() == "":
		return errors.New("the URL must start with http:// and name a host")
	case c.Connections < 1 || c.Threads < 1 || c.Pipeline < 1 || c.Duration <= 0:
		return errors.New("--connections, --threads, --pipeline and --duration must be above zero")
	case c.Rate < 0 || c.Warmup < 0:
		return errors.New("--rate and --warmup cannot be negative")
	case c.Close && c.Pipeline > 1:
		return errors.New("--close allows one request on a connection, so leave out --pipeline")
	case c.Connections > host.Descriptors()-64:
		return fmt.Errorf("the descriptor limit (ulimit -Hn) allows %d connections", host.Descriptors()-64)
	}
	return nil
}

func (c *loadCommand) Run(ctx context.Context) error {
	addr, err := c.findAddress(ctx)
	if err != nil {
		return err
	}
	group := load.Group{
		Clients: c.Connections, Threads: min(c.Threads, c.Connections), Depth: c.Pipeline, Close: c.Close,
		Targets: []load.Target{{Path: c.URL.RequestURI(), Size: -1}},
	}
	if c.Rate > 0 {
		group.Interval = time.Duration(float64(c.Connections*c.Pipeline) / c.Rate * float64(time.Second))
	}
	runtime.GOMAXPROCS(group.Threads + 2)
	var cpu time.Duration
	results, err := load.Run(ctx, load.Plan{
		Addr: addr, Host: c.URL.Host, Groups: []load.Group{group}, Warmup: c.Warmup, Duration: c.Duration,
		Opened: func() { cpu = host.ProcessTime(os.Getpid()) },
		Closed: func() { cpu = host.ProcessTime(os.Getpid()) - cpu },
	})
	if results == nil {
		return err
	}
	r := results[0]
	entry := &report.Entry{Server: c.URL.Host, Errors: r.Errors, Rounds: []report.Figures{report.FiguresOf(r)}}
	entry.Rounds[0][report.LoadBusy] = 100 * cpu.Seconds() / r.Elapsed.Seconds() / float64(min(group.Threads, runtime.NumCPU()))
	section := report.Section{
		Name: c.URL.Redacted(), About: fmt.Sprintf("%d connections for %s", c.Connections, r.Elapsed.Round(time.Millisecond)),
		Columns: report.LoadColumns, Entries: []*report.Entry{entry},
	}
	section.Conclude()
	fmt.Print(section.Table())
	if err == nil && r.Failures() > 0 {
		return exitStatus(statusFailed)
	}
	return err
}

// findAddress returns the one of the host's addresses that accepts a connection.
func (c *loadCommand) findAddress(ctx context.Context) (netip.AddrPort, error) {
	dialer := net.Dialer{Timeout: 10 * time.Second}
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(c.URL.Hostname(), cmp.Or(c.URL.Port(), "80")))
	if err != nil {
		return netip.AddrPort{}, err
	}
	defer conn.Close()
	return netip.ParseAddrPort(conn.RemoteAddr().String())
}
