package bridge

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"github.com/ringserve/ringserve/httpx/internal/message"
	"github.com/ringserve/ringserve/httpx/internal/parse"
)

// A Request holds the values from which a handler's http.Request is made. It shares no memory with the
// loop.
type Request struct {
	// The caller sets the exported fields.
	Context context.Context // It supplies values. Its end is not the handler's.
	Path    string          // The decoded and cleaned path that the request was routed by.
	Remote  netip.AddrPort
	TLS     *tls.ConnectionState

	// Body is read by the handler itself. If it is nil, the body comes through Call.Feed.
	Body Body

	// Without ReadsBody, the request's body is left for whatever comes after Resume.
	ReadsBody bool

	method, target, rawPath, query, host string
	major, minor                         int
	hasQuery, keepAlive, expectContinue  bool
	length                               int64 // It is -1 if it is not known.
	fields                               []message.Field
}

// A Body is a request's body that any goroutine may read.
type Body interface {
	io.Reader
	SetReadDeadline(time.Time) error
}

// CopyRequest returns a Request with the values of r.
func CopyRequest(r *parse.Request) Request {
	copied := Request{
		method: string(r.MethodName), target: string(r.Target), rawPath: string(r.Path), query: string(r.Query), host: string(r.Host),
		major: r.Major, minor: r.Minor, hasQuery: r.HasQuery, keepAlive: r.KeepAlive, expectContinue: r.ExpectContinue,
		length: r.ContentLength, fields: r.CopyFields(),
	}
	if r.Chunked {
		copied.length = -1
	}
	return copied
}

// newRequest makes the request as net/http's server would. It runs off the loop, since it allocates much.
func (w *response) newRequest() *http.Request {
	from := &w.call.job.Request
	r := &http.Request{
		Method: from.method,
		URL:    &url.URL{Path: from.Path, RawPath: from.rawPath, RawQuery: from.query, ForceQuery: from.hasQuery && from.query == ""},
		Proto:  fmt.Sprintf("HTTP/%d.%d", from.major, from.minor), ProtoMajor: from.major, ProtoMinor: from.minor,

		Header:        http.Header{},
		Body:          http.NoBody,
		ContentLength: from.length,
		Close:         !from.keepAlive,
		Host:          from.host,
		RemoteAddr:    "@",
		TLS:           from.TLS,
		RequestURI:    from.target,
	}
	if from.Remote.IsValid() {
		r.RemoteAddr = from.Remote.String()
	}
	for _, field := range from.fields {
		r.Header.Add(field.Name, field.Value)
	}
	r.Header.Del("Host")
	r.Header.Del("Transfer-Encoding")
	if from.length < 0 && from.major == 1 {
		r.TransferEncoding = []string{"chunked"}
	}
	switch {
	case from.length == 0 || !from.ReadsBody:
	case from.Body != nil:
		r.Body = ownBody{w.call}
	default:
		r.Body = fedBody{w}
		w.continueUnsent.Store(from.expectContinue)
	}
	return r.WithContext(w.call.ctx)
}

// ownBody reads the job's Body.
type ownBody struct{ call *Call }

func (b ownBody) Read(p []byte) (int, error) { return b.call.job.Body.Read(p) }

func (ownBody) Close() error { return nil }

// fedBody reads what Call.Feed passes on.
type fedBody struct{ w *response }

// Read sends any "100 Continue" at the first read, so that a handler can refuse a body before the
// client sends it.
func (b fedBody) Read(p []byte) (int, error) {
	b.sendContinue()
	return b.w.call.read(p)
}

func (b fedBody) sendContinue() {
	if b.w.continueUnsent.Load() {
		_ = b.w.call.publish(func(o *Output) { // If the client has gone, the read says so.
			if b.w.continueUnsent.Swap(false) {
				o.Interim = append(o.Interim, &message.Head{Status: http.StatusContinue, Length: message.NoContent})
			}
		})
	}
}

func (fedBody) Close() error { return nil }
