package message

import (
	"fmt"
	"strconv"
	"testing"
)

func TestFieldsKeepOrderThroughDeletion(t *testing.T) {
	var f Fields
	f.Add("Stale", "x")
	f.Truncate(0)
	f.Add("cache-control", "public")
	f.End(strconv.AppendInt(f.Begin("Age"), 42, 10))
	f.Add("Cache-Control", "max-age=1")
	f.Add("Empty", "")
	f.Delete("CACHE-CONTROL")
	f.Add("Vary", "Accept")

	var listed string
	for i := range f.Len() {
		name, value := f.At(i)
		listed += fmt.Sprintf("%s=%s;", name, value)
	}
	if want := "Age=42;Empty=;Vary=Accept;"; listed != want {
		t.Errorf("the fields are %q, want %q", listed, want)
	}
	if got, want := string(f.Lines()), "Age: 42\r\nEmpty: \r\nVary: Accept\r\n"; got != want {
		t.Errorf("the lines are %q, want %q", got, want)
	}
	if f.Index("vary") != 2 || f.Index("Cache-Control") != -1 {
		t.Error("Index does not match the fields")
	}
}
