package h2

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/net/http2/hpack"

	"github.com/ringserve/ringserve/httpx/internal/message"
)

// randomHead returns a head, and the fields that a client should decode from it.
func randomHead(random *rand.Rand) (*message.Head, []hpack.HeaderField) {
	names := []string{
		"Date", "ETag", "Last-Modified", "Content-Range", "Location", "Set-Cookie", "Content-Type", "Vary", "x-Odd-CASE",
		"Keep-Alive", "UPGRADE", "X-" + strings.Repeat("Long", 40),
	}
	head := &message.Head{Status: []int{200, 103, 206, 404}[random.IntN(4)], Length: random.Int64N(1<<random.IntN(62)) - 2}
	want := []hpack.HeaderField{{Name: ":status", Value: strconv.Itoa(head.Status)}}
	for range random.IntN(12) {
		name := names[random.IntN(len(names))]
		value := strings.Repeat(fmt.Sprint(random.IntN(4)), []int{0, 1, 30, 126, 127, 200, 255, 20_000}[random.IntN(8)])
		head.Fields.Add(name, value)
		if name != "Keep-Alive" && name != "UPGRADE" {
			want = append(want, hpack.HeaderField{Name: strings.ToLower(name), Value: value, Sensitive: name == "Set-Cookie"})
		}
	}
	if head.Length >= 0 {
		want = append(want, hpack.HeaderField{Name: "content-length", Value: strconv.FormatInt(head.Length, 10)})
	}
	return head, want
}

func TestEncodedHeadsDecodeUnchanged(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		var e encoder
		e.init()
		decoder := hpack.NewDecoder(tableSize, nil)
		for i := range 100 {
			if random.IntN(40) == 0 {
				size := random.Uint32N(2 << random.IntN(13))
				e.limitTable(size)
				decoder.SetAllowedMaxDynamicTableSize(size)
			}
			head, want := randomHead(random)
			if got, err := decoder.DecodeFull(e.encode(nil, head)); err != nil || !slices.Equal(got, want) {
				t.Fatalf("seed %d, head %d: decoded %.200v, error %v; want %.200v", seed, i, got, err, want)
			}
		}
	}
}

func TestARepeatedFieldTakesOneByteAndNoAllocation(t *testing.T) {
	var e encoder
	e.init()
	head := &message.Head{Status: 200, Length: message.UnknownLength}
	head.Fields.Add("Content-Type", "text/html")
	head.Fields.Add("Accept-Ranges", "bytes")
	block := e.encode(nil, head)
	if allocations := testing.AllocsPerRun(10, func() { block = e.encode(block[:0], head) }); allocations != 0 || len(block) != 3 {
		t.Errorf("the block is %x and took %v allocations; want 3 bytes and none", block, allocations)
	}
}
