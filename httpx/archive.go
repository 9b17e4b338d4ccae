package httpx

import (
	"errors"
	"fmt"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx/internal/archive"
	"github.com/ringserve/ringserve/httpx/internal/plan"
)

var errMemberChanged = errors.New("it has changed since the archive began")

// archiving is the loop's part of ?tar. The plan takes the archive for one file, and
// each span of that is sent as headers, and spans of members that are opened in turn.
type archiving struct {
	*archive.Archive
	rest plan.Span
	name []byte

	// unsure is a member that may have been written to while it was being sent, or Top.
	unsure int
}

func (x *exchange) answerArchive(l layout) {
	d := x.driver
	x.view.Grant = l.view.Grant
	x.response.File(&x.request, plan.File{Size: l.Size(), Tag: l.Tag(), Type: "application/x-tar"}, &d.clock)
	if !x.admitBody() {
		return
	}
	head := x.response.AppendHead(d.scratch[:0], &d.clock)
	if x.response.Succeeds() {
		head = fmt.Appendf(head, "Content-Disposition: %s\r\n", l.Disposition())
	}
	if l.Unreadable > 0 {
		head = fmt.Appendf(head, "Unreadable-Entries: %d\r\n", l.Unreadable)
	}
	if x.view.Site.HasProtected() {
		head = append(head, "Vary: Authorization, Cookie\r\n"...)
	}
	x.sendHead(head, x.response.Status)
	x.archive, x.step = &archiving{Archive: l.Archive}, sendArchive
}

func (x *exchange) sendArchive() bool {
	c, d, a := x.conn, x.driver, x.archive
	for !c.Full() {
		switch {
		case a.unsure != archive.Top:
			if !x.sendMember(archive.Piece{Member: a.unsure}) {
				return false
			}
		case a.rest.Length > 0:
			piece := a.At(a.rest.Offset, a.rest.Length, d.scratch)
			if _, _ = c.Write(piece.Text); piece.Text == nil && !x.sendMember(piece) {
				return false
			}
			a.rest = plan.Span{Offset: a.rest.Offset + piece.Length, Length: a.rest.Length - piece.Length}
		case x.response.Done():
			x.step = finished
			return true
		default:
			d.scratch, a.rest, _ = x.response.Next(d.scratch[:0])
			_, _ = c.Write(d.scratch)
		}
	}
	return false
}

// sendMember reports whether it did. If the file is not the one that the header
// describes, it resets the connection: the client must not take the archive for whole.
func (x *exchange) sendMember(piece archive.Piece) bool {
	c, a := x.conn, x.archive
	a.name = a.AppendName(append(a.name[:0], x.name...), piece.Member)
	var rest []byte
	x.finding.mount, rest = x.view.Site.MountFor(a.name)
	file, err := x.open(rest)
	if errors.Is(err, conn.ErrPending) {
		return false
	}
	if err == nil {
		defer file.Close()
		if file.IsDir() || !a.Matches(piece.Member, file.Size(), file.ModTime(), file.ChangeTime()) {
			err = errMemberChanged
		}
	}
	if err != nil {
		x.driver.server.log.Warn("aborted an archive", "member", "/"+string(a.name), "error", err)
		c.Abort()
		return false
	}
	c.SendFile(file, piece.Offset, piece.Length)
	if a.unsure = archive.Top; piece.Length > 0 && c.Full() {
		a.unsure = piece.Member
	}
	return true
}
