package transfer

import "time"

const (
	// sampleInterval is how often a transfer's progress is recorded.
	sampleInterval = time.Second

	// minStall is the least time without progress that counts as a stall. A client that reads
	// 8 KiB a second takes 16 seconds to empty Linux's default receive buffer.
	minStall = 20 * time.Second

	// receiveBuffer is how much a client's kernel may acknowledge at once before the client reads any.
	receiveBuffer = 256 << 10
)

// A mark is how many bytes of a transfer its client had acknowledged at some age of the transfer.
type mark struct {
	age      time.Duration
	received int64
}

// progress holds the latest samples in which a transfer had advanced, oldest first.
//
// A slow reader's kernel acknowledges in steps of about 100 KiB that come many seconds apart.
// A fixed window would hold either a whole step or none, so rates are measured from step to step.
type progress struct {
	marks [8]mark
	count int
}

func (p *progress) latest() mark {
	if p.count == 0 {
		return mark{}
	}
	return p.marks[p.count-1]
}

func (p *progress) record(now mark) {
	if now.received <= p.latest().received {
		return
	}
	if p.count == len(p.marks) {
		p.count = copy(p.marks[:], p.marks[1:])
	}
	p.marks[p.count] = now
	p.count++
}

// estimate returns the rate in bytes a second, which is zero if it is not known or the transfer
// has paused. Its receiver is a copy, so that a status request does not displace the samples.
func (p progress) estimate(now mark) (rate int64, stalled bool) {
	p.record(now)
	last, longestGap := p.latest(), sampleInterval
	for i := 1; i < p.count; i++ {
		longestGap = max(longestGap, p.marks[i].age-p.marks[i-1].age)
	}
	if quiet := now.age - last.age; quiet > 2*longestGap+sampleInterval {
		return 0, quiet >= minStall
	}

	// The first mark is the earliest start, since the bytes before it only filled a buffer.
	first := last
	for i := p.count - 2; i >= 0 && last.age-first.age < 4*longestGap; i-- {
		first = p.marks[i]
	}
	switch span := last.age - first.age; {
	case last.received < receiveBuffer && span < 4*sampleInterval:
		return 0, false // The client's buffer may still be filling.
	case span < sampleInterval:
		first, last = mark{}, mark{max(now.age, time.Millisecond), last.received}
	}
	return int64(float64(last.received-first.received) / (last.age - first.age).Seconds()), false
}
