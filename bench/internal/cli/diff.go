package cli

import (
	"cmp"
	"fmt"

	"github.com/ringserve/ringserve/bench/internal/report"
)

type diffCommand struct {
	A string `arg:"" help:"The folder of the first run, or its results.json."`
	B string `arg:"" help:"That of the second."`
}

func (c *diffCommand) Run() error {
	a, errA := report.Open(c.A)
	b, errB := report.Open(c.B)
	if err := cmp.Or(errA, errB); err != nil {
		return err
	}
	text, err := report.Diff(a, b)
	if err == nil {
		fmt.Printf("A is %s, and B is %s.\n\n%s", c.A, c.B, text)
	}
	return err
}
