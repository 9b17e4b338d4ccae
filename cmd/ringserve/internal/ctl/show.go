package ctl

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"text/tabwriter"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/link"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/status"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
)

const topClients = 5

type statusCommand struct {
	JSON bool `name:"json" help:"Print what /status.json gives, with whole lists."`
}

func (s *statusCommand) Run(c *Command) error {
	all, err := ask(c, wire.Gather, link.None{})
	if err != nil {
		return err
	}
	now := status.Build(all)
	if s.JSON {
		return printJSON(now)
	}
	var rate int64
	for _, client := range now.Clients {
		rate += client.Rate
	}
	out, t := newTable(), now.Totals
	fmt.Fprintf(out, "Server\tringserve %s on %s, pid %d, up %v\n", now.Version, now.Engine, now.PID, time.Duration(now.UptimeSeconds)*time.Second)
	fmt.Fprintf(out, "Connections\t%d of %d; %d in all\n", now.Connections, now.MaxConnections, t.Connections)
	fmt.Fprintf(out, "Transfers\t%d, at %v/s; %v sent in all\n", now.TransferCount, cli.Size(rate), cli.Size(t.Sent))
	fmt.Fprintf(out, "Held by\tclient or network %d, disk %d, limit %d, queue %d\n", now.HeldBy["client"], now.HeldBy["disk"], now.HeldBy["limit"], now.HeldBy["queue"])
	fmt.Fprintf(out, "Limits\t%s\n", limitsText(now.Limits))
	fmt.Fprintf(out, "Pool\t%v of %v in use; %v read in all\n", cli.Size(now.Pool.Used), cli.Size(now.Pool.Size), cli.Size(t.DiskRead))
	fmt.Fprintf(out, "Changes\treloads %d, upgrades %d, refused %d, crashes %d\n", t.Reloads, t.Upgrades, t.RefusedChanges, t.Crashes)
	for _, d := range now.Devices {
		fmt.Fprintf(out, "Device\t%s: %d reading, of %d; %d waiting\n", d.Device, d.Reading, d.Depth, d.Waiting)
	}
	for _, p := range now.Processes {
		fmt.Fprintf(out, "Process\t%d, %s, %s: %s, %s\n", p.PID, p.Version, p.State, plural(p.Connections, "connection"), plural(p.Transfers, "transfer"))
	}
	for _, client := range now.Clients[:min(len(now.Clients), topClients)] {
		fmt.Fprintf(out, "Client\t%s: %s, at %v/s\n", client.Client, plural(client.Transfers, "transfer"), cli.Size(client.Rate))
	}
	for _, ban := range now.Bans {
		fmt.Fprintf(out, "Ban\t%s until %s (%s)\n", status.NetworkText(ban.Network), ban.Until.Local().Format(time.DateTime), ban.Reason)
	}
	return out.Flush()
}

type transfersCommand struct {
	JSON bool `name:"json" help:"Print a JSON array."`
}

func (t *transfersCommand) Run(c *Command) error {
	all, err := ask(c, wire.Gather, link.None{})
	if err != nil {
		return err
	}
	transfers := status.Build(all).Transfers
	if t.JSON {
		return printJSON(transfers)
	}
	out := newTable()
	fmt.Fprintln(out, "ID\tCLIENT\tDONE\tSIZE\tRATE\tTIME\tHELD BY\tPATH")
	for _, t := range transfers {
		fmt.Fprintf(out, "%s\t%s\t%d%%\t%v\t%v/s\t%v\t%s\t%s\n", t.ID, t.Address, int(100*float64(t.Sent)/float64(t.Size)),
			cli.Size(t.Size), cli.Size(t.Rate), time.Duration(t.Seconds)*time.Second, t.HeldBy, t.Path)
	}
	return out.Flush()
}

func newTable() *tabwriter.Writer { return tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0) }

func printJSON(value any) error {
	out := json.NewEncoder(os.Stdout)
	out.SetIndent("", "  ")
	return out.Encode(value)
}

func limitsText(l status.Limits) string {
	orNone := func(set bool, text string) string {
		if set {
			return text
		}
		return "none"
	}
	return fmt.Sprintf("rate=%s client-rate=%s client-conns=%s slots=%s",
		orNone(l.Rate > 0, cli.Size(l.Rate).String()+"/s"), orNone(l.ClientRate > 0, cli.Size(l.ClientRate).String()+"/s"),
		orNone(l.ClientConns > 0, strconv.Itoa(l.ClientConns)), orNone(l.Slots > 0, strconv.Itoa(l.Slots)))
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
