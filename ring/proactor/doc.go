// Package proactor is the io_uring engine of package conn. Other programs do not import it: they
// choose it with conn.Config, or use package ring directly.
//
// Accept, receive, send, open, read, splice and close go to the ring, and all that a turn of the loop
// has submitted reaches the kernel in one system call. The ring has no sendfile and no way to run a
// function, so those two are plain calls, on the loop or in a lane as the operation says.
//
// A multishot request gives many results, but an aio.Op has exactly one. So the engine owns the
// kernel's request, hands its results to the caller's operations one by one, and cancels it when too
// many results are unclaimed.
package proactor
