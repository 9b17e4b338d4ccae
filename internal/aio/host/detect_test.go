package host

import "testing"

func TestAnUnknownReadFlagIsNotDetected(t *testing.T) {
	if knowsReadFlag(1 << 30) {
		t.Error("the kernel is said to know a flag that does not exist")
	}
}
