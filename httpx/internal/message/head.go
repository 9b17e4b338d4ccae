package message

// These are the values of Head.Length that are not lengths.
const (
	UnknownLength = -1 // The body ends when its sender says so.
	NoContent     = -2 // The status allows no body.
)

// A Head is a response without its body, in the terms that all versions of HTTP share.
type Head struct {
	Status int

	// Fields has none of those that frame a message, such as Content-Length and Connection.
	Fields Fields

	// Length is the body's length. In a response to HEAD it is what a GET would get.
	Length int64

	// Close means that no further request may follow on the connection.
	Close bool
}
