package archive

import (
	"archive/tar"
	"bytes"
	"encoding/binary"
	"slices"
	"time"
)

const block = 512

var zeros [2 * block]byte

// tarFormat is GNU's, which takes any name as bytes, and any size.
type tarFormat struct{ *Archive }

func (t tarFormat) place(scratch []byte, i int) (identity []byte, err error) {
	m := &t.members[i]
	header, err := t.appendHeader(scratch, i)
	m.start, m.content = t.size, t.size+int64(len(header))
	t.size = m.content + m.size + -m.size&(block-1)
	return binary.BigEndian.AppendUint64(header, uint64(m.detail)), err
}

func (t tarFormat) finish() { t.size += int64(len(zeros)) }

func (t tarFormat) appendHeader(dst []byte, i int) ([]byte, error) {
	m := &t.members[i]
	header := tar.Header{Format: tar.FormatGNU, Typeflag: tar.TypeReg, Mode: int64(m.permissions()), Size: m.size, ModTime: time.Unix(t.modified(m), 0)}
	header.Name = string(t.AppendName([]byte(t.Name()), i))
	if m.dir {
		header.Typeflag, header.Name = tar.TypeDir, header.Name+"/"
	}
	out := bytes.NewBuffer(slices.Grow(dst, block))
	err := tar.NewWriter(out).WriteHeader(&header)
	return out.Bytes(), err
}

func (t tarFormat) at(offset, limit int64, scratch []byte) Piece {
	i := t.memberAt(offset)
	m, end := &t.members[i], t.size
	if i+1 < len(t.members) {
		end = t.members[i+1].start
	}
	switch {
	case offset < m.content:
		header, _ := t.appendHeader(scratch, i) // The same call succeeded in Finish.
		return textPiece(header[offset-m.start:], limit)
	case offset < m.end():
		return Piece{Member: i, Offset: offset - m.content, Length: min(m.end()-offset, limit)}
	}
	return textPiece(zeros[:min(end-offset, int64(len(zeros)))], limit)
}
