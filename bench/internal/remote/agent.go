package remote

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"runtime"

	"github.com/ringserve/ringserve/bench/internal/host"
	"github.com/ringserve/ringserve/bench/internal/load"
	"github.com/ringserve/ringserve/bench/internal/servers"
)

// Serve is the agent. It carries out plans until its input ends, which also stops a running one.
func Serve(input io.Reader, output io.Writer) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	orders := make(chan order)
	go func() {
		defer close(orders)
		defer cancel()
		for decoder := json.NewDecoder(input); ; {
			var o order
			if decoder.Decode(&o) != nil {
				return
			}
			orders <- o
		}
	}()
	// The spare Ps are for the probe, the clock and the orders.
	runtime.GOMAXPROCS(runtime.NumCPU() + 4)
	events := json.NewEncoder(output)
	// edge keeps the load running until the lab has read the server's counters.
	edge := func() {
		if events.Encode(event{Edge: true, CPU: host.ProcessTime(os.Getpid())}) == nil {
			<-orders
		}
	}
	reply := event{Protocol: protocol, Machine: host.Describe("/")}
	for {
		if err := events.Encode(reply); err != nil {
			return err
		}
		o := <-orders
		if o.Plan == nil {
			return nil
		}
		o.Plan.Opened, o.Plan.Closed, o.Plan.TLS = edge, edge, servers.Trust(o.Certificate)
		results, err := load.Run(ctx, *o.Plan)
		if ctx.Err() != nil {
			return nil
		}
		reply = event{Results: results}
		if err != nil {
			reply = event{Error: err.Error()}
		}
	}
}
