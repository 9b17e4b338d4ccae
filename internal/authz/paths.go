package authz

import "iter"

// ProtectedPaths is where httpx has found the protected prefixes on disk. See [Hooks].
type ProtectedPaths struct {
	// Links describes the symbolic links that were followed, in order. If it changes, other places are protected.
	Links []string

	// Named yields the absolute path of each prefix in each root and mount, whether or not it exists.
	// Their number is prefixes times folders, so the caller should stop early.
	Named iter.Seq[string]
}
