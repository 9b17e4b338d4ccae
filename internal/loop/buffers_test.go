package loop

import "testing"

func TestBufferClassesAreInOrderAndFitTheirSizes(t *testing.T) {
	lastClass, lastCapacity := 0, 1<<smallestBufferBits
	for size := 1; size <= 1<<largestSpareBits; size++ {
		class, capacity := bufferClass(size)
		if size > lastCapacity {
			if class != lastClass+1 || capacity < size || 5*(capacity-size) >= capacity {
				t.Fatalf("%d bytes get class %d of %d bytes, after class %d", size, class, capacity, lastClass)
			}
			lastClass, lastCapacity = class, capacity
		} else if class != lastClass || capacity != lastCapacity {
			t.Fatalf("%d bytes get class %d of %d bytes, want class %d of %d", size, class, capacity, lastClass, lastCapacity)
		}
	}
	if lastClass != bufferClasses-1 {
		t.Errorf("the last class is %d of %d", lastClass, bufferClasses)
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
