package folder

import (
	"cmp"
	"strings"
	"testing"
)

func expectOrder(t *testing.T, compare func(a, b *Entry) int, ordered string) {
	t.Helper()
	names := strings.Fields(ordered)
	entry := func(name string) *Entry {
		return &Entry{Name: strings.TrimSuffix(name, "/"), Dir: strings.HasSuffix(name, "/")}
	}
	for i, a := range names {
		for j, b := range names {
			if got := compare(entry(a), entry(b)); got != cmp.Compare(i, j) {
				t.Errorf("%q against %q gives %d", a, b, got)
			}
		}
	}
}

func TestOrderOfMembers(t *testing.T) {
	expectOrder(t, CompareMembers, "Z/ zz/ 2 010 10 99999999999999999999 100000000000000000000 A a a1 a01b B v1.9 v1.9.1 v1.10 V1.11 é1 É2 \xfe \xff")
}

func TestOrderOfAListing(t *testing.T) {
	expectOrder(t, Compare, "Ö/ Z/ 2 010 10 A a adze Æon afar é2 É10 eclair E\u0301clair Éclair edge lodz Łódź lore ǿl om "+
		"Straße strasse2 v1.0.9 v1.1 v1.9 v1.10 Việt vif zebra άλφα βήτα ёж ель ия йод 日本 \xfe \xff")
}

func TestCompareDoesNotAllocate(t *testing.T) {
	a, b := &Entry{Name: strings.Repeat("Łódź", 30)}, &Entry{Name: strings.Repeat("Lodz", 30)}
	if n := testing.AllocsPerRun(10, func() { Compare(a, b) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
