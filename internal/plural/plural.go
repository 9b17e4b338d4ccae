// Package plural writes a number with its noun, for messages and pages.
package plural

import "fmt"

// Count returns text such as "1 file" or "2 files". The noun's plural must be formed by adding "s".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
