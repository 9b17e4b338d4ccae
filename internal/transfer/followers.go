package transfer

// When several transfers reach the same bytes of a file, only the first sends them in a lane. The
// others follow it: they wait for its result, which shows whether the loop can send those bytes itself.

// lead records that the transfer's piece goes to a lane, unless another transfer of the file leads.
func (t *Transfer) lead() {
	m, file := t.manager, t.span.file
	if file.RemembersResidency() && m.config.Way == Automatic && m.leaders[file] == nil {
		m.leaders[file], t.leading = t, true
	}
}

// follow reports whether the span's next byte is in a leader's piece. If so, the transfer gets its next turn after that.
func (t *Transfer) follow() bool {
	m, offset := t.manager, t.span.offset
	leader := m.leaders[t.span.file]
	if leader == nil || m.laneOnly() || offset < leader.lent.Offset || offset >= leader.lent.Offset+int64(leader.lent.Length) {
		return false
	}
	leader.followers.Push(&t.turnLink, t)
	return true
}

func (t *Transfer) stopLeading() {
	if !t.leading {
		return
	}
	m := t.manager
	delete(m.leaders, t.span.file)
	t.leading = false
	for t.followers.Len() > 0 {
		follower := t.followers.Pop()
		m.awaitingTurn.Push(&follower.turnLink, follower)
	}
}
