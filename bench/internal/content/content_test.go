package content

import "testing"

func TestAnyPieceCanBeChecked(t *testing.T) {
	whole := make([]byte, 2000)
	Of("/a").Fill(whole, 0)
	for offset := range int64(20) {
		piece := whole[offset : 1000+3*offset]
		if !Of("/a").Matches(piece, offset) {
			t.Errorf("refused the right bytes at %d", offset)
		}
		if Of("/a").Matches(piece, offset+8) || Of("/b").Matches(piece, offset) {
			t.Errorf("accepted the bytes of another place at %d", offset)
		}
	}
}
