package lab

import (
	"maps"
	"testing"

	"github.com/ringserve/ringserve/bench/internal/load"
	"github.com/ringserve/ringserve/bench/internal/report"
)

func TestRoundThatCountsSystemCallsKeepsItsErrors(t *testing.T) {
	entry := &report.Entry{}
	round := trial{entry: entry, counting: true}
	round.record([]*load.Result{
		{Responses: 10, Errors: map[string]int64{"wrong content": 1, load.NeverAnswered: 3}},
		{Errors: map[string]int64{"closed early": 2}},
	}, usage{}, usage{syscalls: 20}, 0)
	if want := map[string]int64{"wrong content": 1, "closed early": 2}; !maps.Equal(entry.Errors, want) {
		t.Errorf("the errors are %v, want %v", entry.Errors, want)
	}
	if entry.Counted[report.Syscalls] != 2 || len(entry.Rounds) > 0 {
		t.Errorf("counted %v, with the rounds %v", entry.Counted, entry.Rounds)
	}
}
