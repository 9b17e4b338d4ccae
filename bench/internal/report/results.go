// Package report holds a run's results, draws conclusions from them, and writes
// them as tables, JSON, benchstat's lines, charts and a web page.
package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/ringserve/ringserve/bench/internal/host"
	"github.com/ringserve/ringserve/bench/internal/servers"
	"github.com/ringserve/ringserve/bench/internal/stats"
)

// Results are all that a run found, with what it takes to repeat it.
type Results struct {
	Command     string            `json:"command"`
	Started     time.Time         `json:"started"`
	Machine     host.Machine      `json:"machine"`
	LoadMachine *host.Machine     `json:"load_machine,omitempty"` // It is set if the load came from another machine.
	Method      Method            `json:"method"`
	Versions    map[string]string `json:"versions"`
	Sections    []*Section        `json:"sections"`
}

// Method is what depended on the machine and the user.
type Method struct {
	Network  string   `json:"network"`
	User     string   `json:"user"`
	Syscalls string   `json:"syscalls"`
	Rounds   int      `json:"rounds"`
	Absent   []string `json:"not_installed,omitempty"`
}

// A Section is one workload, or one step of a series.
type Section struct {
	Name       string       `json:"name"`
	Workload   string       `json:"workload"`
	About      string       `json:"about"`
	Axis       string       `json:"axis,omitempty"`
	Step       int          `json:"step,omitempty"`
	Varied     string       `json:"varied,omitempty"` // The entries are then its settings, the baseline first.
	Budget     *host.Budget `json:"budget,omitempty"`
	ServerCPUs []int        `json:"server_cpus"`
	LoadCPUs   []int        `json:"load_cpus"`
	Warmup     float64      `json:"warmup_seconds"`
	Duration   float64      `json:"duration_seconds"`
	Skipped    string       `json:"skipped,omitempty"`
	Notes      []string     `json:"notes,omitempty"`
	Columns    []Metric     `json:"-"`
	Entries    []*Entry     `json:"entries"`
}

// An Entry is one server in one section.
type Entry struct {
	Server  string                  `json:"server"`
	Setup   servers.Setup           `json:"setup"`
	Log     string                  `json:"log,omitempty"` // What it printed at its start.
	Failed  string                  `json:"failed,omitempty"`
	Errors  map[string]int64        `json:"errors,omitempty"`
	Rounds  []Figures               `json:"rounds"`
	Counted Figures                 `json:"-"` // The figures of the round that counts system calls.
	Summary map[Metric]stats.Spread `json:"summary"`
	Verdict string                  `json:"verdict,omitempty"`
	Notes   []string                `json:"notes,omitempty"`
}

// AddErrors counts a round's errors, by kind.
func (e *Entry) AddErrors(errors map[string]int64) {
	if e.Errors == nil {
		e.Errors = map[string]int64{}
	}
	for kind, n := range errors {
		e.Errors[kind] += n
	}
}

// Save writes the results into a folder, in every format.
func (r *Results) Save(dir string) error {
	for _, file := range []struct {
		name  string
		write func(io.Writer) error
	}{
		{"results.json", r.writeJSON}, {"table.txt", r.writeTables}, {"benchstat.txt", r.writeBenchstat},
		{"report.html", r.writePage}, {"headline.svg", r.writeHeadline},
	} {
		var text bytes.Buffer
		if err := file.write(&text); err != nil {
			return fmt.Errorf("make %s: %w", file.name, err)
		}
		if err := os.WriteFile(filepath.Join(dir, file.name), text.Bytes(), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func (r *Results) writeJSON(w io.Writer) error {
	e := json.NewEncoder(w)
	e.SetIndent("", "  ")
	e.SetEscapeHTML(false)
	return e.Encode(struct {
		Verdicts []verdict `json:"verdicts"`
		*Results
	}{r.verdicts(), r})
}
