package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/alecthomas/kong"
	"github.com/dustin/go-humanize"
)

// Size is a number of bytes, written as 64KiB or 10MB.
type Size int64

// String gives a form that a flag accepts, rounded to one decimal.
func (s Size) String() string {
	return strings.NewReplacer(".0 ", "", " ", "").Replace(humanize.IBytes(uint64(s)))
}

// A Floor is a Size whose default is not a fixed number. It is 0 if it is not given, and -1 if it is given as 0.
type Floor int64

// Decode implements kong.MapperValue.
func (f *Floor) Decode(ctx *kong.DecodeContext) error {
	var size Size
	err := sizes.Decode(ctx, reflect.ValueOf(&size).Elem())
	*f = Floor(cmp.Or(size, -1))
	return err
}

// quantity decodes a kind of number, within the flag's bounds.
type quantity struct {
	kind  string // It completes the message "... is not".
	parse func(string) (int64, error)
}

var (
	counts = quantity{"a whole number", func(text string) (int64, error) {
		return strconv.ParseInt(text, 10, 64)
	}}
	sizes = quantity{"a size such as 64KiB or 10MB", func(text string) (int64, error) {
		if strings.Contains(text, ",") {
			return 0, strconv.ErrSyntax // humanize would read 1,5MB as 15MB.
		}
		n, err := humanize.ParseBytes(text)
		return int64(min(n, math.MaxInt64)), err
	}}
	times = quantity{"a time such as 500ms or 1m", func(text string) (int64, error) {
		text = strings.ToLower(strings.ReplaceAll(text, " ", ""))
		if days, ok := strings.CutSuffix(text, "d"); ok && !strings.ContainsFunc(days, unicode.IsLetter) {
			d, err := time.ParseDuration(days + "h")
			return int64(min(d, math.MaxInt64/24) * 24), err
		}
		d, err := time.ParseDuration(text)
		return int64(d), err
	}}
)

func (q quantity) Decode(ctx *kong.DecodeContext, target reflect.Value) error {
	text, err := popText(ctx)
	if err != nil {
		return err
	}
	n, err := q.within(text, ctx.Value.Tag.Get("min"), ctx.Value.Tag.Get("max"))
	target.SetInt(n)
	return err
}

func (q quantity) within(text, least, most string) (int64, error) {
	n, err := q.parse(strings.TrimSpace(text))
	if err != nil {
		return 0, fmt.Errorf("%q is not %s", text, q.kind)
	}
	if n < q.bound(least) || n > q.bound(most) {
		return 0, fmt.Errorf("%s is out of range; use %s to %s", text, least, most)
	}
	return n, nil
}

func (q quantity) bound(tag string) int64 {
	n, err := q.parse(tag)
	if err != nil {
		panic("cli: a flag lacks a valid min or max tag")
	}
	return n
}

// decodeText replaces kong's decoder, which passes text through JSON and so
// corrupts file names that are not UTF-8.
func decodeText(ctx *kong.DecodeContext, target reflect.Value) error {
	text, err := popText(ctx)
	if err != nil {
		return err
	}
	if ctx.Value.Enum != "" {
		text = strings.ToLower(strings.TrimSpace(text))
		if !ctx.Value.EnumMap()[text] {
			return fmt.Errorf("%q is not a choice; use one of %s", text, strings.Join(ctx.Value.EnumSlice(), ", "))
		}
	}
	target.SetString(text)
	return nil
}

var errEmpty = errors.New("needs a value that is not empty")

func popText(ctx *kong.DecodeContext) (string, error) {
	if ctx.Scan.Peek().IsEOL() {
		return "", errors.New("needs a value")
	}
	token, err := ctx.Scan.PopValue("a")
	if err != nil {
		return "", err
	}
	if token.String() == "" {
		return "", errEmpty
	}
	return token.String(), nil
}
