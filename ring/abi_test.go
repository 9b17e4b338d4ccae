package ring

import (
	"math"
	"runtime"
	"testing"
)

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
