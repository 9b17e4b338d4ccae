// Package message holds the parts of an HTTP message as values, apart from any framing.
package message

// A Field is one header field. Its Name is in canonical form, such as Cache-Control.
type Field struct{ Name, Value string }
