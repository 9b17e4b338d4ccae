package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ringserve/ringserve/bench/internal/stats"
)

// maxSaved is far above the results of every workload in a hundred rounds.
const maxSaved = 256 << 20

// Open reads the results in a folder, or in the results.json that name is.
func Open(name string) (*Results, error) {
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		name = filepath.Join(name, "results.json")
	}
	if info, err := os.Stat(name); err == nil && info.Size() > maxSaved {
		return nil, fmt.Errorf("%s is above 256 MiB", name)
	}
	text, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	var r Results
	if err := json.Unmarshal(text, &r); err != nil {
		return nil, fmt.Errorf("%s is not the lab's results.json: %w", name, err)
	}
	if len(r.Sections) == 0 || slices.ContainsFunc(r.Sections, func(s *Section) bool { return s == nil || slices.Contains(s.Entries, nil) }) {
		return nil, fmt.Errorf("%s is not the lab's results.json: it lacks sections or entries", name)
	}
	return &r, nil
}

// Diff returns, as text, how each server did in b against the same server and workload in a.
func Diff(a, b *Results) (string, error) {
	changes := answer{Title: "B against A"}
	var notes []string
	for _, before := range a.Sections {
		after := b.section(before.title())
		if after == nil || before.Skipped != "" {
			continue
		}
		if before.description() != after.description() || before.Duration != after.Duration || before.Warmup != after.Warmup {
			notes = append(notes, before.title()+": the two runs differ in its load or its times")
		}
		for _, old := range before.Entries {
			if e := after.entry(old.Server); e != nil {
				both := after.judge(e.renamed("B"), old.renamed("A"), stats.UnpairedRatio)
				both[0].subject, both[1].subject = old.Server, old.Server
				changes.verdicts = append(changes.verdicts, both[:]...)
			}
		}
	}
	if len(changes.verdicts) == 0 {
		return "", errors.New("the two runs have no workload and server in common")
	}
	notes = slices.Concat(notes, a.onlyHere("A", b), b.onlyHere("B", a), differences(a, b))
	notes = append(notes, "The intervals cover the noise within each run, but not what else changed on the machine between them.")
	return changes.text() + "\n" + strings.Join(notes, "\n") + "\n", nil
}

func (e Entry) renamed(server string) *Entry {
	e.Server = server
	return &e
}

// section returns the measured section with a title, or nil.
func (r *Results) section(title string) *Section {
	if i := slices.IndexFunc(r.Sections, func(s *Section) bool { return s.title() == title && s.Skipped == "" }); i >= 0 {
		return r.Sections[i]
	}
	return nil
}

func (r *Results) onlyHere(label string, other *Results) (notes []string) {
	for _, s := range r.Sections {
		var names []string
		for _, e := range s.Entries {
			if match := other.section(s.title()); match == nil || match.entry(e.Server) == nil {
				names = append(names, e.Server)
			}
		}
		if len(names) > 0 {
			notes = append(notes, fmt.Sprintf("Only in %s: %s (%s)", label, s.title(), strings.Join(names, ", ")))
		}
	}
	return notes
}

// differences lists the conditions and versions that both runs record, where they differ.
func differences(a, b *Results) (notes []string) {
	facts := func(r *Results) map[string]string {
		all := map[string]string{"Command": r.Command}
		for _, c := range r.conditions() {
			all[c[0]] = c[1]
		}
		for server, version := range r.Versions {
			all["Version of "+server] = version
		}
		return all
	}
	inA, inB := facts(a), facts(b)
	for _, name := range slices.Sorted(maps.Keys(inA)) {
		if value, ok := inB[name]; ok && value != inA[name] {
			notes = append(notes, fmt.Sprintf("%s:\n  A  %s\n  B  %s", name, inA[name], value))
		}
	}
	return notes
}
