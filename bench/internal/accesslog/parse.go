package accesslog

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"
)

// maxBytes is far above any real response, and keeps sums of sizes from overflowing.
const maxBytes = 1 << 40

var (
	// The first, optional field is the host and port of Apache's vhost_combined.
	combinedLine = regexp.MustCompile(`^(?:[^\s:]+:\d+\s+)?(\S+)\s+\S+\s[^"]*\[[^\]]+\]\s+"((?:[^"\\]|\\.)*)"\s+(\d{3})\s+(\d+|-)(?:\s|$)`)
	escape       = regexp.MustCompile(`\\x[0-9a-fA-F]{2}|\\["\\]`)
	rangeStart   = regexp.MustCompile(`^bytes=(\d+)-\d*$`)
	methodName   = regexp.MustCompile(`^[A-Z]{3,16}$`)

	errFormat = errors.New("neither combined nor JSON")
)

// fields are the parts of a line, as text.
type fields struct{ client, method, target, status, bytes, byteRange string }

func parseLine(line string) (Request, error) {
	if strings.Contains(line, "\r") {
		return Request{}, errors.New("a carriage return within the line; lines must end in LF or CRLF")
	}
	parse := parseCombined
	if strings.HasPrefix(line, "{") {
		parse = parseJSON
	}
	f, err := parse(line)
	if err != nil {
		return Request{}, err
	}
	return f.request()
}

func parseCombined(line string) (fields, error) {
	m := combinedLine.FindStringSubmatch(line)
	if m == nil {
		return fields{}, errFormat
	}
	f := fields{client: m[1], status: m[3], bytes: m[4]}
	f.setRequestLine(escape.ReplaceAllStringFunc(m[2], func(code string) string {
		text, _ := strconv.Unquote(`"` + code + `"`) // The pattern matches only valid escapes.
		return text
	}))
	return f, nil
}

// parseJSON takes ringserve's keys, and the names of nginx's variables.
func parseJSON(line string) (fields, error) {
	var object map[string]any
	if json.Unmarshal([]byte(line), &object) != nil {
		return fields{}, errFormat
	}
	first := func(keys ...string) string {
		for _, key := range keys {
			switch value := object[key].(type) {
			case string:
				return value
			case float64:
				return strconv.FormatFloat(value, 'f', -1, 64)
			}
		}
		return ""
	}
	f := fields{
		client: first("client", "remote_addr"), method: first("method", "request_method"), target: first("target", "request_uri", "uri"),
		status: first("status"), bytes: first("bytes", "body_bytes_sent", "bytes_sent"), byteRange: first("range", "http_range"),
	}
	if request := first("request"); request != "" {
		f.setRequestLine(request)
	}
	if f.client == "" || f.status == "" || f.bytes == "" {
		return f, errors.New("JSON without client or remote_addr, status, and bytes or body_bytes_sent")
	}
	return f, nil
}

func (f *fields) setRequestLine(line string) {
	f.method, f.target, _ = strings.Cut(line, " ")
	if i := strings.LastIndex(f.target, " HTTP/"); i >= 0 {
		f.target = f.target[:i]
	}
}

func (f fields) request() (Request, error) {
	target, err := url.ParseRequestURI(f.target)
	status, statusErr := strconv.Atoi(f.status)
	switch {
	case !methodName.MatchString(f.method) || f.target == "":
		return Request{}, errors.New("no method and target")
	case f.method != "GET":
		return Request{}, fmt.Errorf("method %s", f.method)
	case statusErr != nil:
		return Request{}, errors.New("malformed status")
	case status != 200 && status != 206:
		return Request{}, fmt.Errorf("status %d", status)
	case err != nil || !strings.HasPrefix(target.Path, "/"):
		return Request{}, errors.New("malformed target")
	}
	r := Request{Client: f.client, Path: path.Clean(target.Path), Partial: status == 206, Start: -1}
	if strings.HasSuffix(target.Path, "/") {
		r.Path = path.Join(r.Path, "index.html")
	}
	if f.bytes != "-" {
		r.Bytes, err = strconv.ParseInt(f.bytes, 10, 64)
	}
	if err != nil || r.Bytes < 0 || r.Bytes > maxBytes {
		return Request{}, errors.New("size is not a number from 0 to 1 TiB")
	}
	if m := rangeStart.FindStringSubmatch(f.byteRange); m != nil && r.Partial {
		if start, err := strconv.ParseInt(m[1], 10, 64); err == nil && start <= maxBytes {
			r.Start = start
		}
	}
	return r, nil
}
