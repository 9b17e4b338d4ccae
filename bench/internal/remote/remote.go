// Package remote runs the load generator on another machine. The lab starts an agent there with a
// command such as ssh, and the two exchange lines of JSON on its standard input and output. Neither
// listens for the other, so only someone who may already run commands there can direct an agent.
package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/ringserve/ringserve/bench/internal/host"
	"github.com/ringserve/ringserve/bench/internal/load"
)

// protocol must change whenever an order, an event or a plan does.
const protocol = 2

// An order goes to the agent. One without a plan acknowledges an edge of the measured window.
type order struct {
	Plan        *load.Plan
	Certificate []byte // The only one that the clients trust, if they use TLS.
}

// An event comes from the agent: first its greeting, and then two edges and the results for each plan.
type event struct {
	Protocol int
	Machine  host.Machine
	CPU      time.Duration
	Edge     bool
	Results  []*load.Result
	Error    string
}

// An Agent is the lab's handle on the other machine's load generator.
type Agent struct {
	Machine host.Machine
	CPU     time.Duration // The agent's CPU time at the latest edge.

	cmd    *exec.Cmd
	input  io.WriteCloser
	events *json.Decoder
}

// Start runs command with the argument "agent". The agent ends with ctx, or on Close.
func Start(ctx context.Context, command []string) (*Agent, error) {
	a := &Agent{cmd: exec.CommandContext(ctx, command[0], append(slices.Clone(command[1:]), "agent")...)}
	a.cmd.Stderr, a.cmd.WaitDelay = os.Stderr, 5*time.Second
	a.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	input, inputErr := a.cmd.StdinPipe()
	output, outputErr := a.cmd.StdoutPipe()
	if err := errors.Join(inputErr, outputErr); err != nil {
		return nil, err
	}
	a.input, a.events = input, json.NewDecoder(output)
	a.cmd.Cancel = func() error { return errors.Join(input.Close(), output.Close()) }
	if err := a.cmd.Start(); err != nil {
		return nil, err
	}
	var greeting event
	err := a.events.Decode(&greeting)
	if err == nil && greeting.Protocol == protocol {
		a.Machine = greeting.Machine
		return a, nil
	}
	_ = a.cmd.Process.Kill()
	a.Close()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return nil, fmt.Errorf("%q did not answer as this version's agent; it must run ringserve-bench and print nothing else", strings.Join(a.cmd.Args, " "))
}

// Close ends the agent, and waits for its command.
func (a *Agent) Close() {
	a.input.Close()
	timer := time.AfterFunc(a.cmd.WaitDelay, func() { _ = a.cmd.Process.Kill() })
	defer timer.Stop()
	_ = a.cmd.Wait()
}

// Run is [load.Run] on the other machine. The plan's Opened and Closed are called on this one.
func (a *Agent) Run(plan load.Plan, certificate []byte) ([]*load.Result, error) {
	orders := json.NewEncoder(a.input)
	err := orders.Encode(order{&plan, certificate})
	for edges := []func(){plan.Opened, plan.Closed}; err == nil; edges = edges[1:] {
		var e event
		err = a.events.Decode(&e)
		if err != nil {
			break
		}
		switch {
		case e.Error != "":
			return nil, fmt.Errorf("on the load's machine: %s", e.Error)
		case len(edges) == 0 && len(e.Results) == len(plan.Groups):
			return e.Results, nil
		case len(edges) == 0 || !e.Edge:
			return nil, errors.New("the agent sent something unexpected")
		}
		a.CPU = e.CPU
		edges[0]()
		err = orders.Encode(order{})
	}
	return nil, fmt.Errorf("lost the load's machine: %w", err)
}
