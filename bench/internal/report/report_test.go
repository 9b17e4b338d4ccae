package report

import (
	"strings"
	"testing"
)

func entry(name string, rates ...float64) *Entry {
	e := &Entry{Server: name}
	for _, rate := range rates {
		e.Rounds = append(e.Rounds, Figures{Rate: rate, P99: 0.5})
	}
	return e
}

func concluded(varied string, entries ...*Entry) *Section {
	s := &Section{Name: "hot-small", Varied: varied, Columns: RequestColumns, Entries: entries}
	s.Conclude()
	return s
}

func TestBenchstatLines(t *testing.T) {
	failed := entry("h2o", 7)
	failed.Failed = "the server exited"
	r := Results{Sections: []*Section{
		concluded("", entry("uring", 100, 120.5), failed), concluded("uring --body", entry("copy", 3)),
	}}
	var out strings.Builder
	if err := r.writeBenchstat(&out); err != nil {
		t.Fatal(err)
	}
	const want = `better=higher
BenchmarkLab/workload=hot-small/server=uring 1 100 req/s 0.5 p99-ms
BenchmarkLab/workload=hot-small/server=uring 1 120.5 req/s 0.5 p99-ms
BenchmarkLab/workload=hot-small/vary=uring,body/server=copy 1 3 req/s 0.5 p99-ms
`
	if !strings.HasSuffix(out.String(), want) {
		t.Errorf("got\n%s", &out)
	}
	if err := r.Save(t.TempDir()); err != nil {
		t.Error(err)
	}
}

func TestVerdicts(t *testing.T) {
	for want, rates := range map[string][]float64{
		"rate +20.0%, a gain":                 {110, 120, 120, 130},
		"rate -20.0%, a cost":                 {70, 80, 80, 90},
		"rate +20.0%, within the noise":       {101, 120, 120, 130},
		"rate +20.0%, too few rounds to tell": {120, 120},
	} {
		s := concluded("uring --body", entry("auto", 98, 100, 100, 102), entry("copy", rates...))
		if got := s.Entries[1].Verdict; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTableSaysWhenTheGeneratorWasTheLimit(t *testing.T) {
	limited, free := entry("a", 1), entry("b", 1)
	limited.Rounds[0][LoadBusy], limited.Rounds[0][ServerBusy] = 99, 70
	free.Rounds[0][LoadBusy], free.Rounds[0][ServerBusy] = 70, 99
	if table := concluded("", limited, free).Table(); !strings.Contains(table, "* a: the load generator was the limit") {
		t.Error(table)
	}
}
