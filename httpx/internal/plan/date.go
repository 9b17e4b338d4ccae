package plan

import (
	"bytes"
	"time"

	"github.com/ringserve/ringserve/httpx/internal/parse"
)

const (
	dateLength = len("Sun, 06 Nov 1994 08:49:37 GMT")
	dayNames   = "SunMonTueWedThuFriSat"
	monthNames = "JanFebMarAprMayJunJulAugSepOctNovDec"

	// A date has four digits for its year, so these times bound what it can say.
	earliestDate = -62135596800 // The start of year 1.
	latestDate   = 253402300799 // The end of year 9999.
)

// A Clock holds the time of day, formatted once a second. Each loop has its
// own, and must Set it before use.
type Clock struct {
	unix int64
	date [dateLength]byte
}

// Set tells the clock the time. It is cheap while the second stays the same.
func (c *Clock) Set(unixSeconds int64) {
	if unixSeconds != c.unix || c.date[0] == 0 {
		c.unix = unixSeconds
		appendDate(c.date[:0], unixSeconds)
	}
}

// AppendDate appends the value of the Date field.
func (c *Clock) AppendDate(dst []byte) []byte { return append(dst, c.date[:]...) }

// appendDate appends an IMF-fixdate (RFC 9110 section 5.6.7), several times
// faster than time.AppendFormat.
func appendDate(dst []byte, unix int64) []byte {
	seconds := uint64(min(max(unix, earliestDate), latestDate) - earliestDate)
	days, clock := uint32(seconds/86400), uint32(seconds%86400)
	year, month, day := civilDate(days)
	dst = append(dst, "Day, 00 Mon 0000 00:00:00 GMT"...)
	date := (*[dateLength]byte)(dst[len(dst)-dateLength:])
	copy(date[0:3], dayNames[(days+1)%7*3:][:3]) // Year 1 began on a Monday.
	putPair(date[5:], day)
	copy(date[8:11], monthNames[3*(month-1):][:3])
	putPair(date[12:], year/100)
	putPair(date[14:], year%100)
	putPair(date[17:], clock/3600)
	putPair(date[20:], clock/60%60)
	putPair(date[23:], clock%60)
	return dst
}

// civilDate converts days since the start of year 1. It counts years from
// March, so that a leap day comes last and five months always take 153 days.
func civilDate(days uint32) (year, month, day uint32) {
	const marchToJanuary, daysIn400Years, daysIn4Years = 306, 146097, 1461
	quarterDays := 4*(days+marchToJanuary) + 3
	century := quarterDays / daysIn400Years
	quarterDays = quarterDays%daysIn400Years | 3
	year = 100*century + quarterDays/daysIn4Years
	fifthDays := 5*(quarterDays%daysIn4Years/4) + 2
	month, day = fifthDays/153+3, fifthDays%153/5+1
	if month > 12 {
		return year + 1, month - 12, day
	}
	return year, month, day
}

func putPair(dst []byte, n uint32) { dst[0], dst[1] = '0'+byte(n/10), '0'+byte(n%10) }

// parseDate reads the three formats of RFC 9110 section 5.6.7, in any letter case. The day's name is
// redundant, and is not checked.
func parseDate(value []byte, now *Clock) (unix int64, ok bool) {
	name, d, _ := bytes.Cut(value, []byte(" "))
	comma := len(name) > 0 && name[len(name)-1] == ','
	switch {
	case comma && hasShape(d, "__ ___ ____ __:__:__ gmt"):
		return unixTime(number(d[7:11]), d[3:6], d[0:2], d[12:20])
	case comma && hasShape(d, "__-___-__ __:__:__ gmt") && number(d[7:9]) >= 0:
		// Two digits mean the latest such year that is at most 50 years ahead.
		horizon := time.Unix(now.unix, 0).UTC().Year() + 50
		return unixTime(horizon-(horizon-number(d[7:9]))%100, d[3:6], d[0:2], d[10:18])
	case len(name) == 3 && hasShape(d, "___ __ __:__:__ ____"):
		return unixTime(number(d[16:20]), d[0:3], bytes.TrimPrefix(d[4:6], []byte(" ")), d[7:15])
	}
	return 0, false
}

// hasShape matches text to a lower-case shape, in which "_" stands for any byte.
func hasShape(text []byte, shape string) bool {
	if len(text) != len(shape) {
		return false
	}
	for i := range text {
		if shape[i] != '_' && !parse.EqualFold(text[i:i+1], shape[i:i+1]) {
			return false
		}
	}
	return true
}

func unixTime(year int, monthName, dayDigits, clock []byte) (unix int64, ok bool) {
	month, day := monthNamed(monthName), number(dayDigits)
	hour, minute, second := number(clock[0:2]), number(clock[3:5]), number(clock[6:8])
	if year|day|hour|minute|second < 0 || month == 0 || hour > 23 || minute > 59 || second > 60 {
		return 0, false
	}
	midnight := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	// time.Date normalises 30 February to a day in March, so the day is checked.
	return midnight.Unix() + int64(hour*3600+minute*60+second), midnight.Day() == day
}

func monthNamed(name []byte) time.Month {
	spelling := [3]byte{name[0] &^ 0x20, name[1] | 0x20, name[2] | 0x20}
	for i := 0; i < len(monthNames); i += 3 {
		if monthNames[i:i+3] == string(spelling[:]) {
			return time.Month(i/3 + 1)
		}
	}
	return 0
}

// number reads a part of a date. It is negative if that is not all digits.
func number(digits []byte) int { return int(parsePosition(digits)) }
