package disk

import "testing"

type noWaker struct{}

func (noWaker) Wake() {}

func TestAWritePassesReadsThatWaitForABuffer(t *testing.T) {
	s, err := New(Config{Pool: MaxRead})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	uploader, downloader := &Reader{Waker: noWaker{}}, &Reader{Waker: noWaker{}, FileSize: 1 << 30, End: 1 << 30}
	loan, turn := &Request{Reader: uploader, Length: MaxRead}, &Request{Reader: uploader}
	s.Borrow(loan, 0)
	s.Join(downloader, 0)
	var read *Request
	for offset := int64(0); !s.Starved(); offset += MaxRead {
		read = &Request{Reader: downloader, Offset: offset, Length: MaxRead, Pace: Fast}
		s.Ask(read, 0)
		if read.Granted() {
			s.ReadDone(read, 0)
		}
	}

	s.AskToWrite(turn, 0)
	if !loan.Granted() || !turn.Granted() || read.Granted() {
		t.Fatalf("granted: the loan %v, the write %v, the read %v", loan.Granted(), turn.Granted(), read.Granted())
	}
	s.WriteDone(turn, 0)
	s.Return(loan, 0)
	if !read.Granted() {
		t.Error("the read did not get the write's buffer")
	}
}
