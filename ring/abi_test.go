package ring

import (
	"math"
	"runtime"
	"testing"
	"unsafe"
)

func TestLayout(t *testing.T) {
	var (
		s SQE
		p params
	)
	for name, c := range map[string]struct{ got, want uintptr }{
		"SQE":                 {unsafe.Sizeof(s), 64},
		"SQE.flags":           {unsafe.Offsetof(s.flags), 1},
		"SQE.ioprio":          {unsafe.Offsetof(s.ioprio), 2},
		"SQE.fd":              {unsafe.Offsetof(s.fd), 4},
		"SQE.off":             {unsafe.Offsetof(s.off), 8},
		"SQE.addr":            {unsafe.Offsetof(s.addr), 16},
		"SQE.len":             {unsafe.Offsetof(s.len), 24},
		"SQE.opFlags":         {unsafe.Offsetof(s.opFlags), 28},
		"SQE.userData":        {unsafe.Offsetof(s.userData), 32},
		"SQE.bufIndex":        {unsafe.Offsetof(s.bufIndex), 40},
		"SQE.spliceIn":        {unsafe.Offsetof(s.spliceIn), 44},
		"CQE":                 {unsafe.Sizeof(CQE{}), 16},
		"CQE.Res":             {unsafe.Offsetof(CQE{}.Res), 8},
		"CQE.Flags":           {unsafe.Offsetof(CQE{}.Flags), 12},
		"params":              {unsafe.Sizeof(p), 120},
		"params.sqThreadIdle": {unsafe.Offsetof(p.sqThreadIdle), 16},
		"params.features":     {unsafe.Offsetof(p.features), 20},
		"params.sq":           {unsafe.Offsetof(p.sq), 40},
		"params.cq":           {unsafe.Offsetof(p.cq), 80},
		"waitArg":             {unsafe.Sizeof(waitArg{}), 24},
		"waitArg.timeout":     {unsafe.Offsetof(waitArg{}.timeout), 16},
		"resourceUpdate":      {unsafe.Sizeof(resourceUpdate{}), 16},
		"probeReply":          {unsafe.Sizeof(probeReply{}), 16 + 256*8},
		"bufRingSetup":        {unsafe.Sizeof(bufRingSetup{}), 40},
		"bufRingSetup.group":  {unsafe.Offsetof(bufRingSetup{}.group), 12},
		"bufRingEntry":        {unsafe.Sizeof(bufRingEntry{}), 16},
		"bufRingEntry.id":     {unsafe.Offsetof(bufRingEntry{}.id), 12},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %d, want %d", name, c.got, c.want)
		}
	}
}

func TestLocalVariableSurvivesStackGrowth(t *testing.T) {
	r := newTestRing(t, Options{})
	a, b := socketPair(t)
	var local [5]byte
	r.SQE().Recv(a, local[:], 0)
	must(t, r.Submit())
	growStack(512)
	runtime.GC()
	write(t, b, "hello")
	r.expect(results{0: 5})
	equal(t, "data", local, [5]byte([]byte("hello")))
}

//go:noinline
func growStack(depth int) byte {
	var frame [1024]byte
	if depth > 0 {
		frame[depth] = growStack(depth - 1)
	}
	return frame[depth/2]
}

func TestEnormousLengthIsCapped(t *testing.T) {
	equal(t, "length", new(SQE).Splice(0, -1, 1, -1, 1<<32, 0).len, math.MaxInt32)
}
