package dav

import (
	"bytes"
	"encoding/xml"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxOwner limits the XML by which a client describes a lock's owner.
const maxOwner = 1024

// windowsNamespace has the times and attributes that Windows sets after each copy.
const windowsNamespace = "urn:schemas-microsoft-com:"

// A Query is the body of a PROPFIND.
type Query struct {
	all, namesOnly bool
	names          []xml.Name // What is asked for by name, also beside all.
}

// ReadQuery reads the body of a PROPFIND. An empty one asks for all properties.
func ReadQuery(body io.Reader) (Query, error) {
	root, err := readDocument(body, "propfind")
	if root == nil {
		return Query{all: true}, err
	}
	q, named := Query{namesOnly: root.child("propname") != nil}, root.child("prop")
	q.all = q.namesOnly || root.child("allprop") != nil
	if q.all == (named != nil) {
		return q, malformed("propfind needs one of prop, allprop and propname")
	}
	if q.all {
		named = root.child("include")
	}
	if named != nil {
		for _, e := range named.children {
			if !slices.Contains(q.names, e.name) { // A value can be large, so repeats would multiply the answer's memory.
				q.names = append(q.names, e.name)
			}
		}
	}
	return q, nil
}

// A Patch is the body of a PROPPATCH. No property is stored, so all that it can change is the modification time.
type Patch struct {
	ModTime time.Time // It is zero if the patch sets none, or is refused.

	accepted, refused []xml.Name
}

// ReadPatch reads the body of a PROPPATCH.
func ReadPatch(body io.Reader) (p Patch, err error) {
	root, err := readDocument(body, "propertyupdate")
	if err != nil {
		return p, err
	}
	if root.child("set").child("prop") == nil && root.child("remove").child("prop") == nil {
		return p, malformed("propertyupdate needs a set or a remove with a prop")
	}
	for _, instruction := range root.children {
		sets, prop := instruction.name == davName("set"), instruction.child("prop")
		if prop == nil || !sets && instruction.name != davName("remove") {
			continue
		}
		for _, e := range prop.children {
			if sets && p.set(e) || !sets && e.name.Space != namespace { // Removing what does not exist is no error.
				p.accepted = append(p.accepted, e.name)
			} else {
				p.refused = append(p.refused, e.name)
			}
		}
	}
	if len(p.refused) > 0 {
		p.ModTime = time.Time{}
	}
	return p, nil
}

func (p *Patch) set(e *element) (accepted bool) {
	switch text := string(bytes.TrimSpace(e.text)); e.name {
	case xml.Name{Space: windowsNamespace, Local: "Win32LastModifiedTime"}:
		when, err := http.ParseTime(text)
		p.ModTime, _ = fileTime(when.Unix()) // A time that no file can have must not fail a copy.
		return err == nil
	case davName("lastmodified"): // This is ownCloud's, which rclone uses.
		p.ModTime, accepted = ParseModTime(text)
		return accepted
	}
	return e.name.Space == windowsNamespace && strings.HasPrefix(e.name.Local, "Win32")
}

// ParseModTime reads a time in seconds since 1970. It ignores a fraction.
func ParseModTime(text string) (_ time.Time, ok bool) {
	whole, _, _ := strings.Cut(text, ".")
	seconds, err := strconv.ParseInt(whole, 10, 64)
	if err != nil {
		return time.Time{}, false
	}
	return fileTime(seconds)
}

// fileTime adds the clock's nanoseconds, so that two versions with one time and size still differ in their ETags.
func fileTime(seconds int64) (_ time.Time, ok bool) {
	if seconds < -1<<31 || seconds >= 1<<33 {
		return time.Time{}, false
	}
	return time.Unix(seconds, int64(time.Now().Nanosecond())), true
}

// ReadLock reads the body of a LOCK, and returns a lock with its scope and owner. It returns nil for an
// empty body, which asks for a refresh.
func ReadLock(body io.Reader) (*Lock, error) {
	root, err := readDocument(body, "lockinfo")
	if root == nil {
		return nil, err
	}
	scope := root.child("lockscope")
	l := &Lock{Shared: scope.child("shared") != nil}
	if l.Shared == (scope.child("exclusive") != nil) || root.child("locktype").child("write") == nil {
		return nil, malformed("lockinfo needs the locktype write, and the lockscope exclusive or shared")
	}
	if owner := root.child("owner"); owner != nil {
		l.owner = owner.markup()
	}
	if len(l.owner) > maxOwner {
		return nil, malformed("a lock's owner may have at most %d bytes", maxOwner)
	}
	return l, nil
}

// ParseTimeout returns how long a lock is to last, by the first choice of a Timeout field that it understands.
func ParseTimeout(field string) time.Duration {
	for choice := range strings.SplitSeq(strings.ToLower(field), ",") {
		choice = strings.TrimSpace(choice)
		if choice == "infinite" {
			return maxTimeout
		}
		if seconds, err := strconv.ParseUint(strings.TrimPrefix(choice, "second-"), 10, 32); err == nil {
			return min(time.Duration(max(seconds, 1))*time.Second, maxTimeout)
		}
	}
	return maxTimeout
}
