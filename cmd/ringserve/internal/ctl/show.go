package ctl

import (
	"cmp"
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
	"github.com/ringserve/ringserve/internal/plural"
)

const topClients = 5

var stateTexts = map[status.State]string{
	status.Serving:   "serving",
	status.Unhealthy: "unhealthy",
	status.Draining:  "draining: downloads under way may finish, and new connections are refused",
	status.Down:      "down: the serving process has ended or does not answer; see the error log",
}

type statusCommand struct {
	JSON bool `name:"json" help:"Print what /status.json gives, with whole lists."`
}

func (s *statusCommand) Run(c *Command) error {
	all, err := ask(c, wire.GetState, link.None{})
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
	fmt.Fprintf(out, "State\t%s\n", stateTexts[now.State])
	for _, problem := range now.Problems {
		fmt.Fprintf(out, "Problem\t%s\n", problem)
	}
	for _, c := range now.Certificates {
		fmt.Fprintf(out, "Certificate\t%s: %s\n", c.Domain, certificateText(c))
	}
	fmt.Fprintf(out, "Connections\t%d of %d; %d in all\n", now.Connections, now.MaxConnections, t.Connections)
	if requests := t.Requests["HTTP/2"]; now.Streams > 0 || requests > 0 || t.Floods > 0 {
		fmt.Fprintf(out, "HTTP/2\t%s open, %d ended; %s\n", plural.Count(now.Streams, "stream"), requests, plural.Count(int(t.Floods), "flood"))
	}
	fmt.Fprintf(out, "Transfers\t%d, at %v/s; %v sent in all\n", now.TransferCount, cli.Size(rate), cli.Size(t.Sent))
	fmt.Fprintf(out, "Held by\tclient or network %d, disk %d, limit %d, queue %d\n", now.HeldBy["client"], now.HeldBy["disk"], now.HeldBy["limit"], now.HeldBy["queue"])
	if now.Queue.Waiting > 0 {
		fmt.Fprintf(out, "Queue\t%d waiting, %d running, of which %d stalled\n", now.Queue.Waiting, now.Queue.Running, now.Queue.Stalled)
	}
	fmt.Fprintf(out, "Limits\t%s\n", limitsText(now.Limits))
	fmt.Fprintf(out, "Pool\t%v of %v in use; %v read in all\n", cli.Size(now.Pool.Used), cli.Size(now.Pool.Size), cli.Size(t.DiskRead))
	fmt.Fprintf(out, "Changes\treloads %d, upgrades %d, refused %d, crashes %d\n", t.Reloads, t.Upgrades, t.RefusedChanges, t.Crashes)
	for _, d := range now.Devices {
		fmt.Fprintf(out, "Device\t%s: %d reading, of %d; %d waiting\n", d.Device, d.Reading, d.Depth, d.Waiting)
	}
	for _, p := range now.Processes {
		fmt.Fprintf(out, "Process\t%d, %s\n", p.PID, processText(p))
	}
	for _, client := range now.Clients[:min(len(now.Clients), topClients)] {
		fmt.Fprintf(out, "Client\t%s: %s, at %v/s\n", client.Client, plural.Count(client.Transfers, "transfer"), cli.Size(client.Rate))
	}
	for _, ban := range now.Bans {
		fmt.Fprintf(out, "Ban\t%s until %s (%s)\n", status.NetworkText(ban.Network), ban.Until.Local().Format(time.DateTime), ban.Reason)
	}
	return out.Flush()
}

func certificateText(c status.Certificate) string {
	text := "none yet"
	if c.Expires != nil {
		text = fmt.Sprintf("%.1f days left", c.DaysLeft)
	}
	text += "; next order at " + c.NextOrder.Local().Format(time.DateTime)
	if c.Problem != "" {
		text += "; " + c.Problem
	}
	return text
}

func processText(p status.Process) string {
	switch {
	case p.State != "unresponsive":
		return fmt.Sprintf("%s, %s: %s, %s", p.Version, p.State, plural.Count(p.Connections, "connection"), plural.Count(p.Transfers, "transfer"))
	case p.Replaced:
		return "replaced and unresponsive: its transfers are not counted"
	}
	return "unresponsive: its transfers are not counted"
}

type transfersCommand struct {
	JSON bool `name:"json" help:"Print a JSON array."`
}

func (t *transfersCommand) Run(c *Command) error {
	all, err := ask(c, wire.GetState, link.None{})
	if err != nil {
		return err
	}
	now := status.Build(all)
	for _, p := range now.Processes {
		if p.State == "unresponsive" {
			fmt.Fprintf(os.Stderr, "Process %d does not answer, so its transfers are not listed.\n", p.PID)
		}
	}
	if t.JSON {
		return printJSON(now.Transfers)
	}
	out := newTable()
	fmt.Fprintln(out, "ID\tCLIENT\tDONE\tSIZE\tRATE\tTIME\tHELD BY\tPROTOCOL\tSENDS\tPATH")
	for _, t := range now.Transfers {
		fmt.Fprintf(out, "%s\t%s\t%d%%\t%v\t%s\t%v\t%s\t%s\t%s\t%s\n", t.ID, t.Address, int(100*float64(t.Received)/float64(t.Size)),
			cli.Size(t.Size), rateText(t), time.Duration(t.Seconds)*time.Second, t.HeldBy, cmp.Or(t.Protocol, "-"), contentText(t), t.Path)
	}
	return out.Flush()
}

func rateText(t status.Transfer) string {
	switch {
	case t.Stalled:
		return "stalled"
	case t.Rate == 0:
		return "-"
	}
	return cli.Size(t.Rate).String() + "/s"
}

// contentText is one word, so that a script can split a row at blanks.
func contentText(t status.Transfer) string {
	text := "file"
	if t.Archive {
		text = "archive"
	}
	switch r := t.Range; {
	case r == nil:
		return text
	case r.Parts > 1:
		return fmt.Sprintf("%s:%d-ranges", text, r.Parts)
	default:
		return fmt.Sprintf("%s:range=%d-%d/%d", text, r.First, r.Last, r.Of)
	}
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
	ifSet := func(name string, f *status.Frequency) string {
		if f == nil {
			return ""
		}
		return fmt.Sprintf(" %s=%d/%v", name, f.Count, time.Duration(f.Seconds*float64(time.Second)).Round(time.Microsecond))
	}
	return fmt.Sprintf("rate=%s client-rate=%s client-conns=%s slots=%s",
		orNone(l.Rate > 0, cli.Size(l.Rate).String()+"/s"), orNone(l.ClientRate > 0, cli.Size(l.ClientRate).String()+"/s"),
		orNone(l.ClientConns > 0, strconv.Itoa(l.ClientConns)), orNone(l.Slots > 0, strconv.Itoa(l.Slots))) +
		ifSet("client-requests", l.ClientRequests) + ifSet("file-repeats", l.FileRepeats)
}
