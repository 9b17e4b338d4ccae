package folder

import (
	"cmp"
	"strings"
	"testing"
)

func TestOrder(t *testing.T) {
	names := strings.Fields("Z/ zz/ 2 010 10 99999999999999999999 100000000000000000000 A a a1 a01b B v1.9 v1.9.1 v1.10 V1.11 é1 É2 \xfe \xff")
	entry := func(name string) *Entry {
		return &Entry{Name: strings.TrimSuffix(name, "/"), Dir: strings.HasSuffix(name, "/")}
	}
	for i, a := range names {
		for j, b := range names {
			if got := Compare(entry(a), entry(b)); got != cmp.Compare(i, j) {
				t.Errorf("%q against %q gives %d", a, b, got)
			}
		}
	}
}
