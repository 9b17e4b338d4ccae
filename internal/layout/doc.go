// Package layout has no code. Its test checks which folders import which.
package layout
