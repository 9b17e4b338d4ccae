package acme

import (
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/link"
)

// The ACME process is started with this argv[0], and with its link open on this descriptor.
const (
	ProcessName = "ringserve: acme"
	linkFD      = 3
)

// callTimeout bounds every call. None of them waits for the authority.
const callTimeout = 10 * time.Second

// These are the calls that the serving process makes.
const (
	callCheck link.Method[Settings, link.None] = "check" // It finds the problems that callOpen would, and changes nothing.
	callOpen  link.Method[Settings, opened]    = "open"  // The process confines itself, and reads the storage.

	// callBegin starts the orders. With true, it ends the waits that earlier failures left.
	callBegin link.Method[bool, link.None] = "begin"

	callRetry link.Method[link.None, link.None] = "retry" // It ends those waits, and asks for new advice.
)

// These are the calls that the ACME process makes.
const (
	callPublish  link.Method[report, link.None]           = "publish"
	callPresent  link.Method[challengeRequest, link.None] = "present"
	callWithdraw link.Method[link.None, link.None]        = "withdraw"
	callAgreed   link.Method[string, link.None]           = "agreed" // It carries the URL of the terms of service.
)

type challengeRequest struct{ Type, Domain, Token, KeyAuthorization string }

type opened struct {
	Reports []report
	Problem string // What is wrong with the storage. The reports hold whatever could be read.
}

// A report is the state of one domain.
type report struct {
	Domain     string
	Chain, Key string    // In PEM. They are empty before the first certificate.
	NextOrder  time.Time // When the next order is planned.
	Problem    string
}
