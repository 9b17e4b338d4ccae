package parse

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http/httputil"
	"strings"
	"testing"
)

var chunked = &Request{Chunked: true}

type decoded struct {
	data, rest string
	done       bool
	err        error
}

// decode gives input to a Body step bytes at a time, and holds nothing back.
func decode(r *Request, input []byte, step int) (d decoded) {
	var b Body
	b.Reset(r)
	var all []byte
	for len(input) > 0 && !b.Done() && d.err == nil {
		var data []byte
		var n int
		data, n, d.err = b.Next(input[:min(step, len(input))])
		if n == 0 && d.err == nil {
			panic("no progress")
		}
		all, input = append(all, data...), input[n:]
	}
	d.data, d.done = string(all), b.Done()
	if d.done {
		d.rest = string(input)
	}
	return d
}

var chunkedBodies = map[string]decoded{
	"0\r\n\r\nGET": {done: true, rest: "GET"},
	"2\r\nab\r\n00A\r\n0123456789\r\n0\r\n\r\n": {done: true, data: "ab0123456789"},
	"1 ;a=b; c=\"d;\\\"\"\r\nx\r\n0;z\r\n\r\n":  {done: true, data: "x"},
	"0\r\nSum: 1\r\nEmpty:\r\n\r\n\r\n":         {done: true, rest: "\r\n"},
	"7fffffffffffffff\r\nab":                    {data: "ab"},
	"1\r\nx\r\n0\r\n":                           {data: "x"},
	"z":                                         {err: errChunkSyntax},
	"\r\n":                                      {err: errChunkSyntax},
	" 1\r\n":                                    {err: errChunkSyntax},
	"1 \r\n":                                    {err: errChunkSyntax},
	"1 1\r\n":                                   {err: errChunkSyntax},
	"-1\r\n":                                    {err: errChunkSyntax},
	"0x1\r\n":                                   {err: errChunkSyntax},
	"8000000000000000\r\n":                      {err: errChunkSyntax},
	"00000000000000001\r\n":                     {err: errChunkSyntax},
	"1\nx":                                      {err: errChunkSyntax},
	"1\rx":                                      {err: errChunkSyntax},
	"1;a\nx":                                    {err: errChunkSyntax},
	"1;a=\"\r\n":                                {err: errChunkSyntax},
	"1\r\nx\n":                                  {err: errChunkSyntax, data: "x"},
	"1\r\nxy\r\n":                               {err: errChunkSyntax, data: "x"},
	"0\r\n\n":                                   {err: errChunkSyntax},
	"0\r\nA: b\n\r\n":                           {err: errChunkSyntax},
	"0\r\nA: b\r\n c\r\n":                       {err: errChunkSyntax},
	"0\r\n: b\r\n":                              {err: errChunkSyntax},
	"0\r\nGET / HTTP/1.1\r\n":                   {err: errChunkSyntax},
}

func checkDecoding(t *testing.T, r *Request, input string, want decoded) {
	t.Helper()
	for _, step := range []int{1, 2, len(input)} {
		if got := decode(r, []byte(input), step); got != want {
			t.Errorf("%.60q, %d at a time: got %.60v, want %.60v", input, step, got, want)
		}
	}
	if err := CheckBody(r, []byte(input)); !errors.Is(err, want.err) {
		t.Errorf("%.60q: CheckBody says %v, want %v", input, err, want.err)
	}
}

func TestChunkedBody(t *testing.T) {
	for input, want := range chunkedBodies {
		checkDecoding(t, chunked, input, want)
	}
}

func TestBodyOfKnownLength(t *testing.T) {
	checkDecoding(t, &Request{}, "GET", decoded{done: true, rest: "GET"})
	checkDecoding(t, &Request{ContentLength: 3}, "abcGET", decoded{done: true, data: "abc", rest: "GET"})
	checkDecoding(t, &Request{ContentLength: 3}, "ab", decoded{data: "ab"})
}

func TestChunkLimits(t *testing.T) {
	longest := "1;" + strings.Repeat("e", maxChunkLine-4) + "\r\nx\r\n"
	checkDecoding(t, chunked, longest, decoded{data: "x"})
	checkDecoding(t, chunked, "0"+longest, decoded{err: errChunkOverhead})
	checkDecoding(t, chunked, strings.Repeat(longest, 9), decoded{data: "xxxxxxxx", err: errChunkOverhead})
	checkDecoding(t, chunked, "0\r\n"+strings.Repeat("A: b\r\n", maxOverhead/4), decoded{err: errChunkOverhead})
	// Small chunks are not overhead, however many.
	checkDecoding(t, chunked, strings.Repeat("1\r\nx\r\n", maxOverhead), decoded{data: strings.Repeat("x", maxOverhead)})
}

func TestBodyDoesNotAllocate(t *testing.T) {
	input := []byte("2;a\r\nab\r\n0\r\nA: b\r\n\r\n")
	if n := testing.AllocsPerRun(10, func() { _ = CheckBody(chunked, input) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func FuzzBody(f *testing.F) {
	for input := range chunkedBodies {
		f.Add([]byte(input), uint8(0))
	}
	f.Fuzz(func(t *testing.T, input []byte, step uint8) {
		got := decode(chunked, input, len(input))
		if split := decode(chunked, input, int(step)+1); split != got {
			t.Fatalf("whole gives %v, split %v", got, split)
		}
		// Unlike this package, net/http refuses white space before an extension, and has its own limit
		// on overhead.
		if got.done && len(input) < maxChunkLine && !bytes.Contains(input, []byte(" ;")) && !bytes.Contains(input, []byte("\t;")) {
			source := bufio.NewReader(bytes.NewReader(input))
			data, err := io.ReadAll(httputil.NewChunkedReader(source))
			for line := ""; err == nil && line != "\r\n"; {
				line, err = source.ReadString('\n')
			}
			if rest, _ := io.ReadAll(source); err != nil || string(data) != got.data || string(rest) != got.rest {
				t.Fatalf("got %v; net/http has %q, then %q, error %v", got, data, rest, err)
			}
		}
		var encoded bytes.Buffer
		w := httputil.NewChunkedWriter(&encoded)
		_, _ = w.Write(input[:len(input)/2])
		_, _ = w.Write(input[len(input)/2:])
		w.Close()
		if got := decode(chunked, append(encoded.Bytes(), "\r\n"...), int(step)+1); got != (decoded{data: string(input), done: true}) {
			t.Fatalf("what net/http encoded decodes as %v", got)
		}
	})
}
