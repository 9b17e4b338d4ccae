package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/ringserve/ringserve/bench/internal/host"
)

func (s *Section) title() string {
	if s.Varied != "" {
		return s.Name + ", " + s.Varied
	}
	return s.Name
}

func (s *Section) description() string {
	if s.Budget == nil {
		return s.About
	}
	if s.Budget.Bytes == 0 {
		return fmt.Sprintf("%s; allowed %s of memory", s.About, humanize.IBytes(uint64(s.Budget.Memory)))
	}
	return fmt.Sprintf("%s; allowed %s/s, %d reads/s and %s of memory", s.About,
		humanize.IBytes(uint64(s.Budget.Bytes)), s.Budget.Operations, humanize.IBytes(uint64(s.Budget.Memory)))
}

// grid returns two rows of headings and a row for each entry.
func (s *Section) grid() [][]string {
	top, bottom := []string{""}, []string{""}
	for i, m := range s.Columns {
		top, bottom = append(top, headings[m][0]), append(bottom, headings[m][1])
		if i == 0 {
			top, bottom = append(top, ""), append(bottom, "spread")
		}
	}
	rows := [][]string{append(top, ""), append(bottom, "errors")}
	for _, e := range s.Entries {
		row := []string{e.Server}
		for i, m := range s.Columns {
			value, spread := "n/a", "n/a"
			if v, ok := e.Summary[m]; ok {
				value = format(v.Median)
				if len(e.Rounds) > 1 {
					spread = fmt.Sprintf("±%.1f%%", 100*v.Relative())
				}
			}
			row = append(row, value)
			if i == 0 {
				row = append(row, spread)
			}
		}
		var errors int64
		for _, n := range e.Errors {
			errors += n
		}
		rows = append(rows, append(row, humanize.Comma(errors)))
	}
	return rows
}

func (s *Section) verdicts() (lines []string) {
	for i, e := range s.Entries {
		if i > 0 && e.Verdict != "" {
			lines = append(lines, fmt.Sprintf("%s against %s: %s", e.Server, s.Entries[0].Server, e.Verdict))
		}
	}
	return lines
}

// Table returns the section as text.
func (s *Section) Table() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s: %s\n", s.title(), s.description())
	if s.Skipped != "" {
		return b.String() + "  skipped: " + s.Skipped + "\n"
	}
	b.WriteString(align(s.grid(), func(column int) bool { return column > 0 }))
	for _, line := range append(s.verdicts(), s.remarks()...) {
		b.WriteString("  * " + line + "\n")
	}
	return b.String()
}

// align lays out rows as indented columns.
func align(rows [][]string, toRight func(column int) bool) string {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	var b strings.Builder
	for _, row := range rows {
		line := ""
		for i, cell := range row {
			if toRight(i) {
				line += fmt.Sprintf("  %*s", widths[i], cell)
			} else {
				line += fmt.Sprintf("  %-*s", widths[i], cell)
			}
		}
		b.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return b.String()
}

func hardware(m host.Machine) string {
	kind := "CPUs"
	if m.Virtual {
		kind = "virtual CPUs"
	}
	return fmt.Sprintf("%s (%s), %d %s, %s, Linux %s", m.CPU, m.Arch, m.CPUs, kind, humanize.IBytes(uint64(m.Memory)), m.Kernel)
}

func (r *Results) conditions() [][2]string {
	all := [][2]string{
		{"Machine", hardware(r.Machine)},
		{"Storage", r.Machine.Storage},
		{"Network", r.Method.Network},
		{"Servers ran as", r.Method.User},
		{"System calls", r.Method.Syscalls},
		{"Rounds", fmt.Sprintf("%d, interleaved; figures are medians, and the spread reaches the furthest round", r.Method.Rounds)},
	}
	if r.LoadMachine != nil {
		all = slices.Insert(all, 1, [2]string{"Load came from", hardware(*r.LoadMachine)})
	}
	if len(r.Method.Absent) > 0 {
		all = append(all, [2]string{"Not installed", strings.Join(r.Method.Absent, ", ")})
	}
	return all
}

// Conditions returns, as text, what held for every section.
func (r *Results) Conditions() string {
	var b strings.Builder
	for _, c := range r.conditions() {
		fmt.Fprintf(&b, "%-16s%s\n", c[0]+":", c[1])
	}
	return b.String()
}

func (r *Results) writeTables(w io.Writer) error {
	text := "$ " + r.Command + "\n\n" + r.Answers()
	for _, s := range r.Sections {
		text += s.Table() + "\n"
	}
	_, err := io.WriteString(w, text+r.Conditions())
	return err
}
