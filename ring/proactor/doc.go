// Package proactor is the io_uring engine of package conn. It is of no use to
// other programs, which choose it with conn.Config or use package ring directly.
//
// Accept, receive, send, open, read, splice and close go to the ring, and all
// that a turn of the loop has submitted reaches the kernel in one system call.
// The ring has no sendfile and no way to run a function, so those two are plain
// calls, on the loop or in a lane as the operation says.
//
// Multishot requests give many results where the contract promises one. So the
// kernel's request belongs to the engine, which hands its results to the
// caller's operations one by one, and stops it when they are not being taken.
package proactor
