package dav

import (
	"bufio"
	"encoding/xml"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Resource is what PROPFIND tells of a file or a folder. A property whose field is zero is missing, except the size.
type Resource struct {
	Href, Name string // Href is percent-encoded.
	Folder     bool
	Size       int64
	Modified   time.Time
	Type, ETag string

	Lockable bool
	Locks    []ActiveLock

	// Quota returns the bytes that may still be written, and those in use. It is called only if they are asked for.
	Quota func() (available, used int64, known bool)
}

// An ActiveLock is a lock as one client sees it.
type ActiveLock struct {
	Lock
	RootHref string
	Own      bool // Only the user who took a lock is told its token and its owner.
}

// liveProperties are those that allprop gives. RFC 4331 leaves the quota out of it.
var liveProperties = []string{
	"resourcetype", "displayname", "getcontentlength", "getlastmodified", "getcontenttype", "getetag", "supportedlock", "lockdiscovery",
}

const supportedLocks = "<D:lockentry><D:lockscope><D:exclusive/></D:lockscope><D:locktype><D:write/></D:locktype></D:lockentry>" +
	"<D:lockentry><D:lockscope><D:shared/></D:lockscope><D:locktype><D:write/></D:locktype></D:lockentry>"

// property returns the XML within one of WebDAV's own properties.
func (r *Resource) property(local string) (content string, exists bool) {
	switch local {
	case "resourcetype":
		return onlyIf(r.Folder, "<D:collection/>"), true
	case "displayname":
		return escape(r.Name), true
	case "getcontentlength":
		return strconv.FormatInt(r.Size, 10), !r.Folder
	case "getlastmodified":
		return r.Modified.UTC().Format(http.TimeFormat), !r.Modified.IsZero()
	case "getcontenttype":
		return escape(r.Type), r.Type != ""
	case "getetag":
		return r.ETag, r.ETag != "" // It has only quotes, letters, digits and hyphens.
	case "supportedlock":
		return onlyIf(r.Lockable, supportedLocks), true
	case "lockdiscovery":
		return describeLocks(r.Locks), true
	case "quota-available-bytes", "quota-used-bytes":
		if r.Quota != nil {
			bytes, used, known := r.Quota()
			if local == "quota-used-bytes" {
				bytes = used
			}
			return strconv.FormatInt(bytes, 10), known
		}
	}
	return "", false
}

func onlyIf(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// escape puts U+FFFD in place of what XML cannot hold.
func escape(text string) string {
	var b strings.Builder
	_ = xml.EscapeText(&b, []byte(text)) // A Builder does not fail.
	return b.String()
}

// tag returns one of WebDAV's own elements. content is XML.
func tag(local, content string) string {
	if content == "" {
		return "<D:" + local + "/>"
	}
	return "<D:" + local + ">" + content + "</D:" + local + ">"
}

func emptyTags(names ...xml.Name) string {
	var b strings.Builder
	for _, name := range names {
		if name.Space == namespace {
			b.WriteString(tag(name.Local, ""))
		} else {
			b.WriteString("<" + name.Local + ` xmlns="` + escape(name.Space) + `"/>`)
		}
	}
	return b.String()
}

// markup returns a request's element as an answer can repeat it. Only its prefixes and comments are lost.
func (e *element) markup() string {
	name, attrs := "D:"+e.name.Local, ""
	if e.name.Space != namespace {
		name, attrs = e.name.Local, ` xmlns="`+escape(e.name.Space)+`"`
	}
	var b strings.Builder
	b.WriteString("<" + name + attrs)
	for i, a := range e.attrs {
		switch a.Name.Space {
		case "":
			b.WriteString(" ")
		case xmlNamespace:
			b.WriteString(" xml:")
		default:
			fmt.Fprintf(&b, ` xmlns:a%d="%s" a%[1]d:`, i, escape(a.Name.Space))
		}
		b.WriteString(a.Name.Local + `="` + escape(a.Value) + `"`)
	}
	b.WriteString(">")
	written := 0
	for _, child := range e.children {
		b.WriteString(escape(string(e.text[written:child.offset])) + child.markup())
		written = child.offset + len(child.text)
	}
	return b.String() + escape(string(e.text[written:])) + "</" + name + ">"
}

func describeLocks(locks []ActiveLock) string {
	var b strings.Builder
	for _, l := range locks {
		scope, depth := "exclusive", "0"
		if l.Shared {
			scope = "shared"
		}
		if l.Deep {
			depth = "infinity"
		}
		seconds := max((time.Until(l.expires)+time.Second-1)/time.Second, 1)
		b.WriteString(tag("activelock", tag("locktype", tag("write", ""))+tag("lockscope", tag(scope, ""))+tag("depth", depth)+
			onlyIf(l.Own, l.owner)+tag("timeout", fmt.Sprintf("Second-%d", int64(seconds)))+
			onlyIf(l.Own, tag("locktoken", tag("href", escape(l.Token))))+tag("lockroot", tag("href", escape(l.RootHref)))))
	}
	return b.String()
}

// An Answer writes an XML body as it goes.
type Answer struct {
	out  *bufio.Writer
	root string
}

func begin(w http.ResponseWriter, status int, root string) *Answer {
	w.Header().Set("Content-Type", "application/xml; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	a := &Answer{bufio.NewWriterSize(w, 16<<10), root}
	_ = a.write(xml.Header + "<D:" + root + ` xmlns:D="DAV:">`)
	return a
}

// write fails from the first failure on, which means that the client has left.
func (a *Answer) write(text string) error {
	_, err := a.out.WriteString(text)
	return err
}

// End completes the body.
func (a *Answer) End() {
	_ = a.write("</D:" + a.root + ">\n")
	_ = a.out.Flush()
}

// BeginMultistatus starts the answer to a PROPFIND.
func BeginMultistatus(w http.ResponseWriter) *Answer {
	return begin(w, http.StatusMultiStatus, "multistatus")
}

func propstat(status int, properties string) string {
	return tag("propstat", tag("prop", properties)+tag("status", "HTTP/1.1 "+strconv.Itoa(status)+" "+http.StatusText(status)))
}

// Add writes what a query asks about a resource. It fails if the client has left.
func (a *Answer) Add(q Query, r *Resource) error {
	var found, missing strings.Builder
	if q.all {
		for _, local := range liveProperties {
			if content, exists := r.property(local); exists {
				found.WriteString(tag(local, onlyIf(!q.namesOnly, content)))
			}
		}
	}
	for _, name := range q.names {
		switch content, exists := r.property(onlyIf(name.Space == namespace, name.Local)); {
		case !exists:
			missing.WriteString(emptyTags(name))
		case !q.all || !slices.Contains(liveProperties, name.Local):
			found.WriteString(tag(name.Local, content))
		}
	}
	// Some clients read only the first status, so that is always 200.
	return a.write("\n" + tag("response", tag("href", escape(r.Href))+propstat(http.StatusOK, found.String())+
		onlyIf(missing.Len() > 0, propstat(http.StatusNotFound, missing.String()))))
}

// Send answers a PROPPATCH. One refused property fails the others (section 9.2).
func (p Patch) Send(w http.ResponseWriter, href string) {
	results := propstat(http.StatusOK, emptyTags(p.accepted...))
	if len(p.refused) > 0 {
		results = propstat(http.StatusForbidden, emptyTags(p.refused...)) +
			onlyIf(len(p.accepted) > 0, propstat(http.StatusFailedDependency, emptyTags(p.accepted...)))
	}
	a := BeginMultistatus(w)
	_ = a.write(tag("response", tag("href", escape(href))+results))
	a.End()
}

// Send answers the LOCK that has taken or refreshed l.
func (l ActiveLock) Send(w http.ResponseWriter, status int) {
	a := begin(w, status, "prop")
	_ = a.write(tag("lockdiscovery", describeLocks([]ActiveLock{l})))
	a.End()
}

// RefuseInfinity answers a PROPFIND for a whole tree (section 9.1).
func RefuseInfinity(w http.ResponseWriter) {
	a := begin(w, http.StatusForbidden, "error")
	_ = a.write(tag("propfind-finite-depth", ""))
	a.End()
}
