package transfer

import (
	"testing"

	"github.com/ringserve/ringserve/internal/files"
	"github.com/ringserve/ringserve/internal/loop"
)

func TestFollowersGetATurnWhenTheLeaderStops(t *testing.T) {
	m, file := NewManager(&loop.Loop{}, nil, nil, Config{}), &files.Descriptor{}
	at := func(offset int64) *Transfer { return &Transfer{manager: m, span: span{file: file, offset: offset}} }
	leader := at(100)
	m.leaders[file], leader.leading, leader.lent = leader, true, Piece{Offset: 100, Length: 50}
	for offset, want := range map[int64]bool{99: false, 100: true, 149: true, 150: false} {
		if got := at(offset).follow(); got != want {
			t.Errorf("at %d, follow gave %t", offset, got)
		}
	}
	if m.AwaitsTurn() {
		t.Error("a follower awaits a turn before its leader has a result")
	}
	leader.stopLeading()
	if m.awaitingTurn.Len() != 2 || at(100).follow() {
		t.Errorf("%d of 2 followers await a turn, and %d leaders remain", m.awaitingTurn.Len(), len(m.leaders))
	}
}
