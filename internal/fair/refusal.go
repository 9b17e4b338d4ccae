package fair

import (
	"fmt"
	"time"
)

// A Reason is why a client is refused. The values up to OverQuota are those of conn.Reason.
type Reason uint8

const (
	Admitted Reason = iota
	Denied
	Banned
	TooManyConns
	OverQuota
	TooManyRequests
	TooManyRepeats
	reasons
)

// reasonNames are the labels of the counters.
var reasonNames = [reasons]string{
	Denied: "denied", Banned: "banned", TooManyConns: "connections", OverQuota: "quota",
	TooManyRequests: "requests", TooManyRepeats: "repeats",
}

var reasonTexts = map[Reason]string{
	Denied:          "this address is not allowed",
	Banned:          "this client is banned for fetching too many parts of one file at once",
	TooManyConns:    "this client has too many connections",
	OverQuota:       "this client has used up its download quota",
	TooManyRequests: "this client has made too many requests",
	TooManyRepeats:  "this client has downloaded this file too many times",
}

// A Refusal is the error of Seat.Admit, Seat.ChargeRequest and Ticket.Begin. Its text is for the client.
type Refusal struct {
	Reason Reason
	Until  time.Time // When the refusal ends, or zero if that is not known.

	byOperator bool
	quota      int64 // It is set when Reason is OverQuota.
}

func (r *Refusal) Error() string {
	switch {
	case r.byOperator:
		return "this address is banned by the server's operator"
	case r.quota > 0:
		return reasonTexts[r.Reason] + " of " + sizeText(r.quota)
	}
	return reasonTexts[r.Reason]
}

// sizeText gives a number of bytes in binary units, to four digits.
func sizeText(size int64) string {
	units := []string{"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"}
	value := float64(size)
	for ; value >= 1024; value /= 1024 {
		units = units[1:]
	}
	return fmt.Sprintf("%.4g %s", value, units[0])
}
