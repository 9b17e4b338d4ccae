package plan

import "time"

// WriteConditions are the conditional fields of a request that changes a name. Each is nil if it is absent.
type WriteConditions struct{ IfMatch, IfNoneMatch, IfUnmodifiedSince []byte }

// Stored returns the validators of a file that is sent as it is.
func Stored(size int64, modTime time.Time) *File {
	return &File{Size: size, ModTime: modTime.Unix(), ModNanos: int32(modTime.Nanosecond())}
}

// ETag returns the value of that field, or "" if the file has none.
func (f *File) ETag() string {
	if !f.hasTag() {
		return ""
	}
	return string(f.appendTag(nil))
}

// Hold evaluates the conditions as RFC 9110 section 13.2.2 does. current is nil if the name does not exist.
func (c WriteConditions) Hold(current *File, now time.Time) bool {
	if current == nil {
		return c.IfMatch == nil
	}
	var clock Clock
	clock.Set(now.Unix())
	if c.IfMatch != nil {
		if !current.matchesList(c.IfMatch, false) {
			return false
		}
	} else if date, ok := current.usableDate(c.IfUnmodifiedSince, &clock); ok && current.ModTime > date {
		return false
	}
	return c.IfNoneMatch == nil || !current.matchesList(c.IfNoneMatch, true)
}
