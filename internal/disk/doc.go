// Package disk schedules reads: it decides which read each device does next, how large
// it is, and whether it goes through the page cache. It also lends the buffers to read
// into. One scheduler serves all loops, which call it for each chunk. It does no I/O, and
// its callers pass in the time.
//
// A device has a few large reads in flight, and serves networks, and the clients in each,
// round-robin. Small spans have a queue of their own. How a read is done depends on its client:
//
//   - A client that receives a whole read at once gets the largest reads, with O_DIRECT,
//     so that a one-off download bypasses the page cache.
//   - A slower client needs its bytes kept for seconds, and the pool is too small for
//     that. It gets a window of the page cache, sized by its rate and by the available
//     memory. Pages are evicted once they are sent.
//   - A file that is requested twice is read through the page cache, and stays there.
//
// The writes of uploads take their turns in the same queue, and borrow from a share of the same pool.
package disk
