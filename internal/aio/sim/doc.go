// Package sim is an engine with simulated sockets, disks and time, for tests.
//
// One seed decides everything: when each operation runs and when its result comes
// back, how short a read or write is, which cancels come too late, and what
// fails. Only one loop runs at a time, so a run can be replayed exactly. Files are real,
// but their read times and the page cache are simulated.
//
// The engine also checks that its caller keeps the contract. It overwrites buffers that
// the caller may no longer read, and records a violation when an operation, buffer, socket or
// file is used while the kernel would still have it, or when a loop would have
// waited for a disk.
package sim
