// Package disk decides who reads from which device next, how much, and whether
// through the page cache; and it lends the memory to read into. One scheduler
// serves all loops, which touch it once a chunk. It does no I/O, and is told the time.
//
// A device has a few large reads in flight, and takes clients in turn. Small spans
// have a queue of their own. What a read is like depends on who waits for it:
//
//   - A client that takes a whole read at once gets the largest, and directly, so
//     that a one-off download passes the page cache by.
//   - A slower one needs its bytes kept somewhere for seconds, which the pool is
//     too small for. It gets a window of the page cache, sized by its rate and by
//     the memory there is, and dropped behind it.
//   - A file that is wanted twice is read through the cache, and left there.
package disk
