package h2

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"testing"

	"golang.org/x/net/http2"
)

// FuzzFrame compares the parser with x/net's Framer. Only the differences in checkedLater are intended.
// The error codes are not compared, since a frame with two faults may get the code of either.
func FuzzFrame(f *testing.F) {
	for kind := range framePriorityUpdate + 2 {
		for _, flags := range []frameFlags{0, flagAck, flagPadded | flagPriority} {
			for _, payload := range []string{"", "\x00\x00\x00\x00", "\x00\x00\x00\x01\x09", "\x00\x04\x80\x00\x00\x00", "\x02\x80\x00\x00\x01abc"} {
				f.Add(append(appendHeader(nil, kind, flags, 0, len(payload)), payload...))
				f.Add(append(appendHeader(nil, kind, flags, 1<<31|1, len(payload)), payload...))
			}
		}
	}
	f.Add(append(appendHeader(nil, frameData, 0, 1, maxPayload), make([]byte, maxPayload)...))
	f.Add(appendHeader(nil, frameData, 0, 1, maxPayload+1))
	f.Add(appendHeader(nil, framePing, 0, 0, pingSize))

	f.Fuzz(func(t *testing.T, input []byte) {
		var got frame
		size, err := got.parse(input)

		unread := bytes.NewReader(input)
		framer := http2.NewFramer(io.Discard, unread)
		framer.SetMaxReadFrameSize(maxPayload)
		framer.AllowIllegalReads = true // The order of frames is the session's concern.
		header, wantErr := framer.ReadFrameHeader()
		if !errors.Is(wantErr, http2.ErrFrameTooLarge) && (wantErr != nil || unread.Len() < int(header.Length)) {
			if size != 0 || err != nil {
				t.Fatalf("part of a frame gave %d, %v", size, err)
			}
			return
		}
		var want http2.Frame
		if wantErr == nil {
			want, wantErr = framer.ReadFrameForHeader(header)
		}
		switch {
		case err == nil && size != len(input)-unread.Len():
			t.Fatalf("%v has the size %d", header, size)
		case err == nil && checkedLater(&got):
		case (err == nil) != (wantErr == nil):
			t.Fatalf("%v gave %v, want %v", header, err, wantErr)
		case err == nil:
			compareFrames(t, &got, want, input[headerSize:size])
		}
	})
}

// checkedLater reports whether a frame may have a fault that Framer finds, and that parse leaves to the session.
func checkedLater(f *frame) bool {
	switch f.kind {
	case framePushPromise:
		return true
	case frameWindowUpdate, framePriorityUpdate:
		return readUint31(f.payload) == 0
	case frameSettings:
		for rest := f.payload; len(rest) > 0; rest = rest[settingSize:] {
			if binary.BigEndian.Uint16(rest) == settingInitialWindow && binary.BigEndian.Uint32(rest[2:]) > maxWindow {
				return true
			}
		}
	}
	return false
}

func compareFrames(t *testing.T, got *frame, want http2.Frame, payload []byte) {
	header, dependsOnItself := want.Header(), false
	switch want := want.(type) {
	case *http2.DataFrame:
		payload = want.Data()
	case *http2.HeadersFrame:
		payload, dependsOnItself = want.HeaderBlockFragment(), want.Priority.StreamDep == header.StreamID
	case *http2.PriorityFrame:
		payload, dependsOnItself = nil, want.StreamDep == header.StreamID
	}
	if got.kind != frameType(header.Type) || got.flags != frameFlags(header.Flags) || got.stream != header.StreamID ||
		got.length != int(header.Length) || got.dependsOnItself != dependsOnItself || !bytes.Equal(got.payload, payload) {
		t.Fatalf("got %+v, want %v with the payload %q", *got, header, payload)
	}
}
