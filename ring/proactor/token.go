package proactor

// A token is the user data of a request: what it is for, the index of its state,
// and the generation of that state. It is never a pointer or a descriptor.
type token uint64

type purpose uint8

const (
	forCancel  purpose = iota
	forInbox           // The read of the eventfd.
	forRequest         // The index is into requests.
	forReceive         // The index is into sockets.
	forAccept          // The index is into listeners.
	forPipe            // The index is into pipes.
)

func newToken(p purpose, index int32, generation uint32) uint64 {
	return uint64(p)<<56 | uint64(generation&(1<<24-1))<<32 | uint64(uint32(index))
}

func (t token) purpose() purpose { return purpose(t >> 56) }
func (t token) index() int32     { return int32(t) }
