package h2

import "encoding/binary"

// preface begins every client's input (RFC 9113 section 3.4). To HTTP/1.1, prefaceHead is a whole head.
const (
	prefaceHead = "PRI * HTTP/2.0\r\n\r\n"
	preface     = prefaceHead + "SM\r\n\r\n"
)

const (
	headerSize = 9

	// maxPayload is the largest frame that every peer accepts, and the largest that this server does.
	maxPayload = 16 << 10

	// MaxFrame is how much input must be held at once.
	MaxFrame = headerSize + maxPayload

	// A DATA frame of dataSize bytes and its header fill one TLS record.
	recordSize = 16 << 10
	dataSize   = recordSize - headerSize

	defaultWindow = 1<<16 - 1
	maxWindow     = 1<<31 - 1
	maxStreamID   = 1<<31 - 1
)

type frameType uint8

const (
	frameData frameType = iota
	frameHeaders
	framePriority
	frameReset
	frameSettings
	framePushPromise
	framePing
	frameGoAway
	frameWindowUpdate
	frameContinuation
	framePriorityUpdate frameType = 0x10 // RFC 9218 section 7.1.
)

type frameFlags uint8

const (
	flagEndStream  frameFlags = 0x01
	flagAck        frameFlags = 0x01
	flagEndHeaders frameFlags = 0x04
	flagPadded     frameFlags = 0x08
	flagPriority   frameFlags = 0x20
)

// An errorCode is why a stream or a connection ends (RFC 9113 section 7).
type errorCode uint32

const (
	noError          errorCode = 0x0
	protocolError    errorCode = 0x1
	internalError    errorCode = 0x2
	flowControlError errorCode = 0x3
	streamClosed     errorCode = 0x5
	frameSizeError   errorCode = 0x6
	refusedStream    errorCode = 0x7
	cancel           errorCode = 0x8
	compressionError errorCode = 0x9
	enhanceYourCalm  errorCode = 0xb
)

// A connectionError ends the connection. Its reason is sent in the GOAWAY frame.
type connectionError struct {
	code   errorCode
	reason string
}

var (
	errFrameTooLarge = &connectionError{frameSizeError, "a frame is larger than 16384 bytes"}
	errFrameLength   = &connectionError{frameSizeError, "a frame has the wrong length for its type"}
	errNeedsStream   = &connectionError{protocolError, "a frame that needs a stream has none"}
	errHasStream     = &connectionError{protocolError, "a frame for the connection names a stream"}
	errPadding       = &connectionError{protocolError, "the padding is longer than its frame"}
)

// A frame is one that was received. Its payload is a view of the input, without any padding.
type frame struct {
	kind    frameType
	flags   frameFlags
	stream  uint32
	length  int // With padding, which flow control counts.
	payload []byte

	dependsOnItself bool // Its priority of RFC 7540 is invalid.
}

func (f *frame) has(flag frameFlags) bool { return f.flags&flag != 0 }

// readUint31 reads a stream's id or a window's increment, and ignores the reserved bit.
func readUint31(b []byte) uint32 { return binary.BigEndian.Uint32(b) & maxStreamID }

// parse reads the frame at the start of input, and checks all that does not depend on the state
// of the connection. It returns the frame's size, or zero if the frame has not all come.
func (f *frame) parse(input []byte) (size int, err *connectionError) {
	if len(input) < headerSize {
		return 0, nil
	}
	length := int(binary.BigEndian.Uint32(input) >> 8)
	if length > maxPayload {
		return 0, errFrameTooLarge
	}
	size = headerSize + length
	if len(input) < size {
		return 0, nil
	}
	*f = frame{kind: frameType(input[3]), flags: frameFlags(input[4]), stream: readUint31(input[5:]), length: length, payload: input[headerSize:size]}
	if err := f.checkStream(); err != nil {
		return 0, err
	}
	if !f.hasValidLength() {
		return 0, errFrameLength
	}
	return size, f.trimPayload()
}

// beginsHeaders reports whether input is known to begin a HEADERS frame.
func beginsHeaders(input []byte) bool { return len(input) > 3 && frameType(input[3]) == frameHeaders }

func (f *frame) checkStream() *connectionError {
	switch f.kind {
	case frameData, frameHeaders, framePriority, frameReset, framePushPromise, frameContinuation:
		if f.stream == 0 {
			return errNeedsStream
		}
	case frameSettings, framePing, frameGoAway, framePriorityUpdate:
		if f.stream != 0 {
			return errHasStream
		}
	}
	return nil
}

const (
	prioritySize = 5
	settingSize  = 6
	pingSize     = 8
)

func (f *frame) hasValidLength() bool {
	switch f.kind {
	case framePriority:
		return f.length == prioritySize
	case frameReset, frameWindowUpdate:
		return f.length == 4
	case frameSettings:
		return f.length%settingSize == 0 && (f.length == 0 || !f.has(flagAck))
	case framePing:
		return f.length == pingSize
	case frameGoAway:
		return f.length >= 8
	case framePriorityUpdate:
		return f.length >= 4
	}
	return true
}

// trimPayload removes the padding, and the priority of RFC 7540.
func (f *frame) trimPayload() *connectionError {
	padding := 0
	if (f.kind == frameData || f.kind == frameHeaders) && f.has(flagPadded) {
		if len(f.payload) == 0 {
			return errFrameLength
		}
		padding, f.payload = int(f.payload[0]), f.payload[1:]
	}
	if f.kind == framePriority || f.kind == frameHeaders && f.has(flagPriority) {
		if len(f.payload) < prioritySize {
			return errFrameLength
		}
		f.dependsOnItself, f.payload = readUint31(f.payload) == f.stream, f.payload[prioritySize:]
	}
	if padding > len(f.payload) {
		return errPadding
	}
	f.payload = f.payload[:len(f.payload)-padding]
	return nil
}

func appendHeader(dst []byte, kind frameType, flags frameFlags, stream uint32, length int) []byte {
	dst = binary.BigEndian.AppendUint32(dst, uint32(length)<<8|uint32(kind))
	return binary.BigEndian.AppendUint32(append(dst, byte(flags)), stream)
}
