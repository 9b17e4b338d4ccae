// Package files finds names beneath a root without making a loop wait, and owns the
// descriptors of the files that it finds.
//
// Each loop has a [Table]. A caller embeds an [Opening] and asks it for a [File]. One
// look-up serves all the callers that asked for a name before the look-up began, so an
// answer is never stale. A small file is read at once and closed. A large one keeps a
// [Descriptor], which the loop's transfers share and which counts against a budget.
//
// A file that is asked for again and again is cached for a few seconds. The kernel's notices
// of changes are read before the cache answers, so those answers are not stale either.
//
// It leaves to others who may have a file, and how its bytes are sent.
package files
