package plan

// Selection returns the size of the file, and the spans of it that a 206 sends. The spans
// belong to p.
func (p *Response) Selection() (size int64, spans []Span) {
	if p.content == multipart {
		return p.file.Size, p.parts
	}
	return p.file.Size, []Span{p.span}
}

// FileSize returns the size of the whole file, whatever part of it is sent.
func (p *Response) FileSize() int64 { return p.file.Size }
