package host

// A RecvLimit implements an engine's LimitRecv. The zero value is no limit.
type RecvLimit struct{ limit int }

func (r *RecvLimit) LimitRecv(limit int) { r.limit = limit }

// MaxRecv returns the most that a Recv may return now.
func (r *RecvLimit) MaxRecv() int {
	if r.limit == 0 {
		return RecvSize
	}
	return min(r.limit, RecvSize)
}
