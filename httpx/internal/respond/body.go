package respond

import (
	"io"
	"net/http"
	"time"

	"github.com/ringserve/ringserve/httpx/internal/message"
	"github.com/ringserve/ringserve/internal/fair"
	"github.com/ringserve/ringserve/internal/transfer"
)

// answerWithPlan fills the exchange's head from the plan. It returns the fields, for the caller to add
// to.
func (x *Exchange) answerWithPlan() *message.Fields {
	x.plan.FillHead(&x.ownHead, x.responder.date())
	if x.service.Uploads != nil && x.plan.ListsMethods() && x.admitted && x.isWritable() {
		x.ownHead.SetAllow(x.allowedMethods())
	} else if x.service.WebDAV != nil && x.plan.ListsMethods() {
		x.ownHead.SetAllow(x.webDAVAllowed())
	}
	x.step = yieldHead
	return &x.ownHead.Fields
}

// answerWithText is answerWithPlan for a plan whose body, if it has one, is a line of text.
func (x *Exchange) answerWithText() *message.Fields {
	x.text, _, _ = x.plan.Next(x.text[:0])
	x.setText(x.text)
	return x.answerWithPlan()
}

// setText makes text the whole body.
func (x *Exchange) setText(text []byte) {
	x.closeFile()
	if len(text) > 0 {
		x.body = x.responder.transfers.New(x.peer.Seat(), int64(len(text)))
		x.body.SetText(text)
	}
}

// admitBody reports whether the response that is planned for a file or an archive may be sent.
// If so, it makes the transfer for any body. If the plan is an error, or the client is refused, it responds.
// The client is also charged for unsent bytes, which must be read besides the body.
func (x *Exchange) admitBody(unsent int64) bool {
	switch p := &x.plan; {
	case p.Status >= http.StatusBadRequest:
		x.sendError(problem{})
		return false
	case p.Length > 0:
		body := x.responder.transfers.New(x.peer.Seat(), p.Length)
		body.SetRuleRate(fair.RuleRate{Rule: x.rateRule, Rate: x.clientRate})
		if err := body.AdmitDownload(x.file, p.FileSize(), unsent, p.Status == http.StatusPartialContent); err != nil {
			body.Close()
			x.refuseClient(err)
			return false
		}
		if x.file == nil || x.file.IsDir() || x.file.Descriptor() != nil {
			body.StartMeter(x)
		}
		x.body = body
	}
	return true
}

// fillBodyFromFile gives the admitted body its content, from x.file.
func (x *Exchange) fillBodyFromFile() {
	if x.body != nil {
		source := (*rangesSource)(x)
		_ = source.Refill(x.body) // A plan with a body has a first part.
		if !x.plan.Done() {
			x.body.SetSource(source)
			return
		}
	}
	x.closeFile()
}

// rangesSource is an Exchange as the transfer.Source of a multipart/byteranges body.
type rangesSource Exchange

func (s *rangesSource) Refill(t *transfer.Transfer) error {
	text, span, ok := s.plan.Next(s.text[:0])
	if !ok {
		return io.EOF
	}
	s.text = text
	t.SetText(text)
	t.SetSpan(s.file, span.Offset, span.Length)
	return nil
}

func (*rangesSource) WaitedUntil() time.Duration { return 0 }

func (s *rangesSource) Close() { (*Exchange)(s).closeFile() }
