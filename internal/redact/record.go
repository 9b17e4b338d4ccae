package redact

import (
	"bytes"
	"log/slog"
)

// Record returns a copy of r without signatures in its message or its values.
func Record(r slog.Record) slog.Record {
	clean := slog.NewRecord(r.Time, r.Level, string(Signatures([]byte(r.Message))), r.PC)
	r.Attrs(func(a slog.Attr) bool {
		clean.AddAttrs(Attr(a))
		return true
	})
	return clean
}

// Attr turns a value that holds a signature into text without it. Other values keep their type.
func Attr(a slog.Attr) slog.Attr {
	a.Value = a.Value.Resolve()
	if a.Value.Kind() == slog.KindGroup {
		var members []slog.Attr
		for _, member := range a.Value.Group() {
			members = append(members, Attr(member))
		}
		return slog.Attr{Key: a.Key, Value: slog.GroupValue(members...)}
	}
	text, isBytes := a.Value.Any().([]byte)
	if !isBytes {
		text = []byte(a.Value.String())
	}
	if clean := Signatures(text); !bytes.Equal(clean, text) {
		return slog.String(a.Key, string(clean))
	}
	return a
}
