package bridge

import (
	"net/http"
	"net/url"
	"strconv"
)

// newRequest makes the request as net/http's server would. It parses the head
// again here, so that the loop does none of the allocating.
func (w *response) newRequest() *http.Request {
	job, parsed := &w.call.job, &w.request
	parsed.Parse(job.Head)
	r := &http.Request{
		Method: string(parsed.MethodName),
		URL: &url.URL{
			Path: job.Path, RawPath: string(parsed.Path),
			RawQuery: string(parsed.Query), ForceQuery: parsed.HasQuery && len(parsed.Query) == 0,
		},
		Proto: "HTTP/1." + strconv.Itoa(parsed.Minor), ProtoMajor: 1, ProtoMinor: parsed.Minor,
		Header:        http.Header{},
		Body:          http.NoBody,
		ContentLength: parsed.ContentLength,
		Close:         !parsed.KeepAlive,
		Host:          string(parsed.Host),
		RemoteAddr:    "@",
		TLS:           job.TLS,
		RequestURI:    string(parsed.Target),
	}
	if job.Remote.IsValid() {
		r.RemoteAddr = job.Remote.String()
	}
	for name, value := range parsed.Fields() {
		r.Header.Add(string(name), string(value))
	}
	r.Header.Del("Host")
	r.Header.Del("Transfer-Encoding")
	if parsed.Chunked {
		r.ContentLength, r.TransferEncoding = -1, []string{"chunked"}
	}
	if parsed.HasBody() && !job.NoBody {
		r.Body = requestBody{w}
		w.owesContinue.Store(parsed.ExpectContinue)
	}
	return r.WithContext(w.call.ctx)
}

type requestBody struct{ w *response }

// Read invites the body only now, so that a handler can refuse it unsent.
func (b requestBody) Read(p []byte) (int, error) {
	if b.w.owesContinue.Load() {
		_ = b.w.call.publish(func(o *Output) { // If the client has gone, the read says so.
			if b.w.owesContinue.Swap(false) {
				o.Interim = append(o.Interim, "HTTP/1.1 100 Continue\r\n\r\n"...)
			}
		})
	}
	return b.w.call.read(p)
}

func (requestBody) Close() error { return nil }
