// Package layout has no code. Its tests check which folders import which, the size of
// conn.Conn, and that the exported API is compatible with that of the last release.
package layout
