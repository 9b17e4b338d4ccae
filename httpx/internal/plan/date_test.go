package plan

import (
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestDatesAgreeWithPackageTime(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	check := func(unix int64, layouts ...string) {
		moment := time.Unix(unix, 0).UTC()
		if got, want := string(appendDate(nil, unix)), moment.Format(http.TimeFormat); got != want {
			t.Fatalf("%d: got %q, want %q", unix, got, want)
		}
		for _, layout := range layouts {
			for _, text := range []string{moment.Format(layout), strings.ToLower(moment.Format(layout))} {
				if got, ok := parseDate([]byte(text), now); !ok || got != unix {
					t.Fatalf("%q: got %d, %t; want %d", text, got, ok, unix)
				}
			}
		}
	}
	// Unlike package time, two digits mean a year within 50 of the clock's 2023.
	first, last := time.Date(1974, 1, 1, 0, 0, 0, 0, time.UTC).Unix(), time.Date(2074, 1, 1, 0, 0, 0, 0, time.UTC).Unix()-1
	const rfc850 = "Monday, 02-Jan-06 15:04:05 GMT"
	check(first, rfc850)
	check(last, rfc850)
	check(earliestDate, http.TimeFormat)
	check(latestDate, http.TimeFormat)
	for day := range int64(146097) { // The calendar repeats after 400 years.
		check(day * 86400)
	}
	for range 3000 {
		check(earliestDate+random.Int64N(latestDate-earliestDate), http.TimeFormat, time.ANSIC)
		check(first+random.Int64N(last-first), rfc850)
	}
}

func TestBadDates(t *testing.T) {
	for _, text := range []string{
		"", " ", "1994-11-06", "Sun, 06 Nov 1994 08:49:37 UTC", "Sun, 30 Feb 1994 08:49:37 GMT", "Sun, 00 Nov 1994 08:49:37 GMT",
		"Sun, 06 Nox 1994 08:49:37 GMT", "Sun, 06 Nov 1994 24:49:37 GMT", "Sun, 06 Nov 1994 08:60:37 GMT",
		"Sun, 06 Nov 1994 08:49:61 GMT", "Sun, 06 Nov 199x 08:49:37 GMT", "Sunday, 06-Nov-9x 08:49:37 GMT",
		"Sun Nov    08:49:37 1994", tenDate + "; length=10", tenDate + ", " + tenDate,
	} {
		if unix, ok := parseDate([]byte(text), now); ok {
			t.Errorf("%q was read as %d", text, unix)
		}
	}
}

func TestClock(t *testing.T) {
	var c Clock
	for _, unix := range []int64{0, 0, 1700000000, 1700000001, 1600000000} {
		c.Set(unix)
		if got, want := string(c.AppendDate(nil)), time.Unix(unix, 0).UTC().Format(http.TimeFormat); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
