package cli

import "fmt"

// Plural returns a count with its noun, such as "1 download" or "2 downloads".
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
