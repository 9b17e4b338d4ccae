package respond

import (
	"errors"
	"io"
	"strconv"
	"time"

	"github.com/ringserve/ringserve/httpx/internal/archive"
	"github.com/ringserve/ringserve/httpx/internal/message"
	"github.com/ringserve/ringserve/httpx/internal/plan"
	"github.com/ringserve/ringserve/internal/files"
	"github.com/ringserve/ringserve/internal/loop"
	"github.com/ringserve/ringserve/internal/transfer"
)

var errMemberChanged = errors.New("it has changed since the archive began")

// answerArchive is the part of ?tar that runs on the loop. The plan treats the archive as one file.
// The layout's memory stays charged until the call that made it, which is x.relay, is stopped.
func (x *Exchange) answerArchive(l layout) {
	x.view.Grant = l.view.Grant
	x.plan.File(x.request, plan.File{Size: l.Size(), Tag: l.Tag(), Type: "application/x-tar"}, x.responder.date())
	layoutCall := x.relay
	x.relay = nil
	admitted := x.admitBody()
	if x.body != nil && admitted {
		source := &archiveSource{Archive: l.Archive, exchange: x, layoutCall: layoutCall, text: make([]byte, 0, 1<<10)}
		source.opening.Init(x.responder.transfers.Files, x.body.Task())
		x.opening = &source.opening
		x.body.SetSource(source)
	} else {
		layoutCall.call.Stop()
	}
	if !admitted {
		return
	}
	x.closeFile()

	fields := x.answerWithPlan()
	fields.Add("X-Robots-Tag", "noindex, nofollow")
	if x.plan.Succeeds() {
		fields.Add("Content-Disposition", message.Attachment(l.Name()+".tar"))
	}
	if l.Unreadable > 0 {
		fields.Add("Unreadable-Entries", strconv.Itoa(l.Unreadable))
	}
	if x.view.Site.HasProtected() {
		fields.Add("Vary", "Authorization, Cookie")
	}
}

// An archiveSource is the transfer.Source of a tar. It turns each span of the plan into
// headers and spans of members, which it opens in turn.
type archiveSource struct {
	*archive.Archive
	exchange   *Exchange
	layoutCall *relay
	opening    files.Opening

	rest       plan.Span // What is left of the plan's current span.
	name, text []byte

	// unverified is a member that may have been written to while it was being sent, or Top.
	unverified int
}

func (s *archiveSource) Refill(t *transfer.Transfer) error {
	x := s.exchange
	s.opening.AskedIn = x.responder.transfers.Loop.Intake
	defer s.opening.Forget()

	switch {
	case s.unverified != archive.Top:
		return s.addMember(t, archive.Piece{Member: s.unverified})
	case s.rest.Length > 0:
		piece := s.At(s.rest.Offset, s.rest.Length, s.text)
		t.SetText(piece.Text)
		if piece.Text == nil {
			if err := s.addMember(t, piece); err != nil {
				return err
			}
		}
		s.rest = plan.Span{Offset: s.rest.Offset + piece.Length, Length: s.rest.Length - piece.Length}
	case x.plan.Done():
		return io.EOF
	default:
		x.text, s.rest, _ = x.plan.Next(x.text[:0])
		t.SetText(x.text)
	}
	return nil
}

// addMember adds a span of a member's file to t. It fails if the file no longer matches its header.
// The connection is then reset, so that the client cannot mistake the archive for complete.
func (s *archiveSource) addMember(t *transfer.Transfer, piece archive.Piece) error {
	x := s.exchange
	s.name = s.AppendName(append(s.name[:0], x.name...), piece.Member)
	var rest []byte
	x.finding.mount, rest = x.view.Site.MountFor(s.name)
	file, err := x.open(rest)
	if errors.Is(err, loop.ErrPending) {
		return loop.ErrPending
	}
	if err == nil {
		defer file.Close()
		if file.IsDir() || !s.Matches(piece.Member, file.Size(), file.ModTime(), file.ChangeTime()) {
			err = errMemberChanged
		}
	}
	if err != nil {
		x.service.Log.Warn("aborted an archive", "member", "/"+string(s.name), "error", err)
		return err
	}
	t.SetSpan(file, piece.Offset, piece.Length)
	s.unverified = archive.Top
	if piece.Length > 0 && file.Descriptor() != nil { // A small file was read when it was opened.
		s.unverified = piece.Member
	}
	return nil
}

func (s *archiveSource) WaitedUntil() time.Duration { return s.opening.WaitedUntil() }

func (s *archiveSource) Close() {
	s.opening.Cancel()
	s.layoutCall.call.Stop()
}
