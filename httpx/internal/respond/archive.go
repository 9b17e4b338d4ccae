package respond

import (
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/ringserve/ringserve/httpx/internal/archive"
	"github.com/ringserve/ringserve/httpx/internal/message"
	"github.com/ringserve/ringserve/httpx/internal/plan"
	"github.com/ringserve/ringserve/internal/files"
	"github.com/ringserve/ringserve/internal/loop"
	"github.com/ringserve/ringserve/internal/transfer"
)

// A range of a zip may have to read bytes that it does not send, for their checksums. It may read
// freeUnsent bytes, and a single range also unsentPerByte for each byte of its own.
const (
	freeUnsent    = 64 << 20
	unsentPerByte = 32
)

var errMemberChanged = errors.New("it has changed since the archive began")

// answerArchive is the part of an archive that runs on the loop. The plan treats the archive as one file.
// The layout's memory stays charged until the call that made it, which is x.relay, is stopped.
func (x *Exchange) answerArchive(l layout) {
	x.view.Grant = l.view.Grant
	unsent := x.planArchive(l.Archive)
	layoutCall := x.relay
	x.relay = nil
	admitted := x.admitBody(unsent)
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
		fields.Add("Content-Disposition", message.Attachment(l.Name()+"."+l.Format.String()))
	}
	if l.Unreadable > 0 {
		fields.Add("Unreadable-Entries", strconv.Itoa(l.Unreadable))
	}
	if x.view.Site.HasProtected() {
		fields.Add("Vary", "Authorization, Cookie")
	}
}

// planArchive plans the response, and returns how many bytes it must read without sending them. If a
// range would read too many, the whole archive is sent, as RFC 9110 section 14.2 allows.
func (x *Exchange) planArchive(a *archive.Archive) (unsent int64) {
	file := plan.File{Size: a.Size(), Tag: a.Tag(), Type: a.Format.MediaType()}
	x.plan.File(x.request, file, x.responder.date())
	if x.plan.Status != http.StatusPartialContent {
		return 0
	}
	_, spans := x.plan.Selection()
	var paidFor int64
	if len(spans) == 1 { // With several ranges, a client could leave after the one that is costly to read.
		paidFor = spans[0].Length
	}
	for _, span := range spans {
		unsent += a.Unsent(span.Offset, span.Length)
		if unsent > freeUnsent && (unsent-freeUnsent)/unsentPerByte >= paidFor {
			whole := *x.request
			whole.Range = nil
			x.plan.File(&whole, file, x.responder.date())
			return 0
		}
	}
	return unsent
}

// An archiveSource is the transfer.Source of an archive. It turns each span of the plan into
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

	// summing is a member whose checksum is being continued, or Top.
	summing    int
	checksum   archive.Checksum
	summedSize int64 // That member's whole size.
}

func (s *archiveSource) Refill(t *transfer.Transfer) error {
	x := s.exchange
	s.opening.AskedIn = x.responder.transfers.Loop.Intake
	defer s.opening.Forget()

	switch {
	case s.unverified != archive.Top:
		return s.addMember(t, archive.Piece{Member: s.unverified})
	case s.summing != archive.Top:
		s.Record(s.summing, s.checksum)
		s.summing = archive.Top
	case s.rest.Length > 0:
		piece := s.At(s.rest.Offset, s.rest.Length, s.text)
		t.SetText(piece.Text)
		if piece.Text == nil {
			if err := s.addMember(t, piece); err != nil || piece.Use == archive.SumOnly {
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
	s.setSpan(t, file, piece)
	s.unverified = archive.Top
	if piece.Length > 0 && file.Descriptor() != nil { // A small file was read when it was opened.
		s.unverified = piece.Member
	}
	return nil
}

func (s *archiveSource) setSpan(t *transfer.Transfer, file *files.File, piece archive.Piece) {
	if piece.Use == archive.Send {
		t.SetSpan(file, piece.Offset, piece.Length)
		return
	}
	s.summing, s.checksum, s.summedSize = piece.Member, piece.Checksum, file.Size()
	if piece.Use == archive.SumOnly {
		t.SetUnsentSpan(file, piece.Offset, piece.Length, &s.checksum)
	} else {
		t.SetObservedSpan(file, piece.Offset, piece.Length, &s.checksum)
	}
}

func (s *archiveSource) WaitedUntil() time.Duration { return s.opening.WaitedUntil() }

// Close keeps an unfinished checksum for a resume, which verifies the member before it uses that.
func (s *archiveSource) Close() {
	if s.summing != archive.Top && s.checksum.Length < s.summedSize {
		s.Record(s.summing, s.checksum)
	}
	s.opening.Cancel()
	s.layoutCall.call.Stop()
}
