package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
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

func TestSettingsAgainstTheBaseline(t *testing.T) {
	for want, rates := range map[string][]float64{
		"rate +20.0%, a gain":           {120, 240, 120, 60, 120, 120},
		"rate -20.0%, a cost":           {80, 160, 80, 40, 80, 80},
		"rate +20.0%, within the noise": {240, 120, 240, 30, 120, 120},
		"n/a":                           {0, 240, 120, 60, 120, 120},
	} {
		s := concluded("uring --body", entry("auto", 100, 200, 100, 50, 100, 100), entry("copy", rates...))
		if got := s.Entries[1].Verdict; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestVerdicts(t *testing.T) {
	unfair, faulty := entry("h2o", 400, 400), entry("nginx", 150, 150)
	unfair.Rounds[0][Fairness], faulty.Errors = 0.1, map[string]int64{"closed early": 1}
	r := Results{Sections: []*Section{concluded("",
		entry("uring", 100, 100), entry("epoll", 80, 125), faulty, unfair, entry("go", 50, 50), entry("floor", 900, 900))}}
	var text, encoded bytes.Buffer
	if err := errors.Join(r.writeTables(&text), r.writeJSON(&encoded)); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"too few rounds to tell", "h2o is ahead, but starved clients", "uring wins", "too short to reach 1 of its 3"} {
		if opening, _, _ := strings.Cut(text.String(), "hot-small:"); !strings.Contains(opening, want) {
			t.Errorf("%q is not in\n%s", want, opening)
		}
	}
	var saved struct{ Verdicts []map[string]any }
	if err := json.Unmarshal(encoded.Bytes(), &saved); err != nil {
		t.Fatal(err)
	}
	got := ""
	for _, v := range saved.Verdicts {
		got += fmt.Sprintf("%v %v/%v %v %.2f %.2f-%.2f %v %v\n", v["workload"], v["a"], v["b"], v["measure"], v["ratio"], v["low"], v["high"], v["winner"], v["caveat"])
	}
	// The first interval is 1.25 to the power of ±12.706, which is Student's t for two rounds.
	const want = `hot-small uring/epoll req/s 1.00 0.06-17.04 <nil> <nil>
hot-small uring/h2o req/s 0.25 0.25-0.25 h2o h2o starved clients
hot-small uring/go req/s 2.00 2.00-2.00 uring <nil>
`
	if got != want {
		t.Errorf("got\n%s", got)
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
