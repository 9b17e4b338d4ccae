package loop

import (
	"slices"
	"testing"
)

func TestBuffersTakeTheMemoryThatIsCounted(t *testing.T) {
	var b Buffers
	for size := 1; size <= 300<<10; size += 1 + size/50 {
		grows, fitted := b.Get(size), b.GetFitted(size)
		if n := cap(grows); n < size || n&(n-1) != 0 {
			t.Fatalf("Get(%d) gives %d bytes", size, n)
		}
		if n := cap(fitted); n < size || n > cap(grows) || size > 256 && size <= 16<<10 && 2*n >= 3*size {
			t.Fatalf("GetFitted(%d) gives %d bytes", size, n)
		}
		b.Put(grows)
		b.Put(fitted)
	}
	for _, size := range bufferSizes {
		if allocated := cap(slices.Grow([]byte(nil), size)); allocated != size {
			t.Errorf("a buffer of %d bytes takes %d", size, allocated)
		}
	}
}

func TestSpareBuffersMakeWayForAnotherSize(t *testing.T) {
	var b Buffers
	var peak [][]byte
	for i := range 5000 {
		peak = append(peak, b.GetFitted(1+i*i%16_000))
	}
	for _, buf := range peak {
		b.Put(buf)
	}
	if n := testing.AllocsPerRun(10, func() { b.Put(b.Get(200_000)) }); n != 0 {
		t.Errorf("%v allocations for each large buffer", n)
	}
	if b.spareBytes > maxSpareBytes || b.Lent() != 0 {
		t.Errorf("%d bytes are spare, and %d buffers lent", b.spareBytes, b.Lent())
	}
}
