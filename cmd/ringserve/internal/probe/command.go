// Package probe is the command that shows which kernel features this user can use.
package probe

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"text/tabwriter"
)

// Command holds the flags of "ringserve probe".
type Command struct {
	JSON bool `name:"json" help:"Print JSON instead of a table."`
}

func (c *Command) Run() error {
	found, err := examine()
	if err != nil {
		return err
	}
	if !c.JSON {
		return found.print(os.Stdout)
	}
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(found)
}

func (r report) print(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "Linux %s on %s, as user %d\nengine=%s", r.Kernel, r.Arch, r.UID, r.Engine)
	if r.Fallback != "" {
		fmt.Fprintf(table, " (%s)", r.Fallback)
	}
	fmt.Fprint(table, "\n\nFEATURE\tAVAILABLE\tUSED\tNOTE\n")
	word := map[bool]string{true: "yes", false: "no"}
	for _, f := range r.Features {
		note := f.Purpose
		if f.Unlock != "" {
			note = f.Unlock
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", f.Name, word[f.Available], word[f.Used], note)
	}
	fmt.Fprint(table, "\nLIMIT\tVALUE\tNOTE\n")
	for _, l := range r.Limits {
		fmt.Fprintf(table, "%s\t%s\t%s\n", l.Name, l.text, l.Note)
	}
	return table.Flush()
}
