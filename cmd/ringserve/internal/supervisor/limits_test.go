package supervisor

import (
	"slices"
	"testing"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
	"github.com/ringserve/ringserve/internal/control"
)

func TestDivide(t *testing.T) {
	whole := control.Limits{Rate: 1200, Slots: 4, ClientRate: 7}
	part := func(rate int64, slots int) control.Limits {
		return control.Limits{Rate: rate, Slots: slots, ClientRate: 7}
	}
	for _, test := range []struct {
		loads []wire.Load
		want  []control.Limits
	}{
		{[]wire.Load{{}}, []control.Limits{whole}},
		{[]wire.Load{{Clients: 1, Large: 1}, {Clients: 3, Large: 9}}, []control.Limits{part(300, 4), part(900, 3)}},
		{[]wire.Load{{Clients: 2, Large: 5}, {}}, []control.Limits{part(1200, 4), part(400, 1)}},
	} {
		if got := divide(whole, test.loads); !slices.Equal(got, test.want) {
			t.Errorf("%v: got %v, want %v", test.loads, got, test.want)
		}
	}
	if got := divide(control.Limits{}, make([]wire.Load, 2)); got[1] != (control.Limits{}) {
		t.Errorf("no limits became %v", got)
	}
}
