// Package ctl is the command that controls a running server through its --control socket.
package ctl

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/link"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/status"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/plural"
)

// Command holds the flags of "ringserve ctl".
type Command struct {
	Control string `placeholder:"PATH" default:"/run/ringserve/control" help:"The server's --control socket."`

	Status    statusCommand    `cmd:"" help:"Show the server's state."`
	Transfers transfersCommand `cmd:"" help:"List the transfers under way, and what holds each back."`
	Kick      kickCommand      `cmd:"" help:"Cut one transfer, or all of a client's connections."`
	Ban       banCommand       `cmd:"" help:"Cut and refuse a client or a network, for a time."`
	Unban     unbanCommand     `cmd:"" help:"End the bans on a client or within a network."`
	Set       setCommand       `cmd:"" help:"Change rates and slots, until the next reload."`
	Reload    reloadCommand    `cmd:"" help:"Reload the configuration, as SIGHUP does, and print the result."`
	Upgrade   upgradeCommand   `cmd:"" help:"Switch to the new binary, as SIGUSR2 does, and print the result."`
	Profile   profileCommand   `cmd:"" help:"Save a profile of the serving process, for go tool pprof."`
}

// ask makes one call to the supervisor. It needs no timeout, because the supervisor bounds its own
// work.
func ask[Q, A any](c *Command, method link.Method[Q, A], request Q) (answer A, err error) {
	socket, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: c.Control})
	if err != nil {
		remedy := "start the server with --control PATH, and give that path here"
		if errors.Is(err, os.ErrPermission) {
			remedy = "run as the user who started the server"
		}
		number, _ := errors.AsType[syscall.Errno](err)
		return answer, fmt.Errorf("cannot reach a server at %s: %w; %s", c.Control, number, remedy)
	}
	server := link.New(socket, nil)
	defer server.Close()
	return method.Call(context.Background(), server, request)
}

func parseClient(text string) (client wire.Client, err error) {
	if address, err := netip.ParseAddr(text); err == nil {
		return wire.Client{Address: address.Unmap().WithZone("")}, nil
	}
	client.Network, err = cli.ParseNetwork(text)
	return client, err
}

type kickCommand struct {
	Who string `arg:"" name:"id|address" help:"A transfer's id, an address, or a network."`
}

func (k *kickCommand) Run(c *Command) (err error) {
	var request wire.KickRequest
	noun := "transfer" // Over HTTP/2, a transfer is cut without its connection.
	if _, notID := fmt.Sscanf(k.Who+"\n", "%d-%d\n", &request.Generation, &request.Transfer); notID != nil {
		request, noun = wire.KickRequest{}, "connection"
		request.Client, err = parseClient(k.Who)
		if err != nil {
			return fmt.Errorf("%w, or an id from ringserve ctl transfers", err)
		}
	}
	count, err := ask(c, wire.Kick, request)
	if err != nil {
		return err
	} else if count == 0 {
		return fmt.Errorf("no %s matches %s; see ringserve ctl transfers", noun, k.Who)
	}
	fmt.Printf("Cut %s.\n", plural.Count(count, noun))
	return nil
}

type banCommand struct {
	Who  string        `arg:"" name:"address" help:"An address, which stands for its client (see --client-prefix), or a network."`
	Time time.Duration `arg:"" optional:"" min:"1s" max:"8760h" unset:"the server's --ban-time" help:"For how long."`
}

func (b *banCommand) Run(c *Command) error {
	client, err := parseClient(b.Who)
	if err != nil {
		return err
	}
	ban, err := ask(c, wire.Ban, wire.BanRequest{Client: client, For: b.Time})
	if err == nil {
		fmt.Printf("Banned %s until %s.\n", status.NetworkText(ban.Network), ban.Until.Local().Format(time.DateTime))
	}
	return err
}

type unbanCommand struct {
	Who string `arg:"" name:"address" help:"An address or a network."`
}

func (u *unbanCommand) Run(c *Command) error {
	client, err := parseClient(u.Who)
	if err != nil {
		return err
	}
	count, err := ask(c, wire.Unban, client)
	if err != nil {
		return err
	} else if count == 0 {
		return fmt.Errorf("%s is not banned; see ringserve ctl status", u.Who)
	}
	fmt.Printf("Ended %s.\n", plural.Count(count, "ban"))
	return nil
}

type setCommand struct {
	Settings []string `arg:"" name:"name=value" help:"rate, client-rate, client-conns, client-requests, file-repeats or slots, with a value as for the flag, or none."`
}

func (s *setCommand) Run(c *Command) error {
	var change wire.LimitsUpdate
	limits := map[string]**int64{"rate": &change.Rate, "client-rate": &change.ClientRate, "client-conns": &change.ClientConns, "slots": &change.Slots}
	frequencies := map[string]**control.Frequency{"client-requests": &change.ClientRequests, "file-repeats": &change.FileRepeats}
	for words := s.Settings; len(words) > 0; words = words[1:] {
		name, text, joined := strings.Cut(words[0], "=")
		if !joined && len(words) > 1 {
			text, words = words[1], words[1:]
		}
		name = strings.ToLower(name)
		var err error
		switch {
		case limits[name] != nil:
			*limits[name] = new(int64)
			**limits[name], err = cli.ParseLimit(name, text)
		case frequencies[name] != nil:
			*frequencies[name] = new(control.Frequency)
			**frequencies[name], err = cli.ParseFrequencyLimit(text)
		default:
			return fmt.Errorf("%q cannot be set; use rate, client-rate, client-conns, client-requests, file-repeats or slots, as in rate=20MiB/s", name)
		}
		if err != nil {
			return fmt.Errorf("%s: %w, or none", name, err)
		}
	}
	now, err := ask(c, wire.Set, change)
	if err != nil {
		return err
	}
	fmt.Println(limitsText(status.LimitsOf(now)))
	ignored := func(asked *control.Frequency, got control.Frequency) bool { return asked != nil && *asked != got }
	if ignored(change.ClientRequests, now.ClientRequests) || ignored(change.FileRepeats, now.FileRepeats) {
		return errors.New("the supervisor is too old to set client-requests or file-repeats; use the configuration and a reload, or restart it")
	}
	return nil
}

type (
	reloadCommand  struct{}
	upgradeCommand struct{}
)

func (reloadCommand) Run(c *Command) error  { return printOutcome(ask(c, wire.Reload, link.None{})) }
func (upgradeCommand) Run(c *Command) error { return printOutcome(ask(c, wire.Upgrade, link.None{})) }

func printOutcome(outcome string, err error) error {
	if err == nil {
		fmt.Println(outcome)
	}
	return err
}

type profileCommand struct {
	Kind     string        `arg:"" optional:"" enum:"cpu,heap,allocs,goroutine" default:"cpu" help:"cpu, heap, allocs or goroutine."`
	Duration time.Duration `short:"d" placeholder:"TIME" default:"10s" min:"100ms" max:"10m" help:"How long to watch the CPU."`
	Output   string        `short:"o" placeholder:"FILE" unset:"KIND.pprof" help:"Where to save it; - for standard output."`
}

func (p *profileCommand) Run(c *Command) error {
	profile, err := ask(c, wire.Profile, wire.ProfileRequest{Kind: p.Kind, For: p.Duration})
	switch {
	case err != nil:
		return err
	case p.Output == "-":
		_, err = os.Stdout.Write(profile)
		return err
	case p.Output == "":
		p.Output = p.Kind + ".pprof"
	}
	if err := os.WriteFile(p.Output, profile, 0o644); err != nil {
		return fmt.Errorf("cannot save %s: %w; name another file with --output", p.Output, cli.Cause(err))
	}
	fmt.Printf("Saved %s. To read it: go tool pprof -top %[1]s\n", p.Output)
	return nil
}
