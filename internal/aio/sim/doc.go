// Package sim is an engine with made-up sockets, disks and time, for tests.
//
// One seed decides everything: when each operation runs and when its result comes
// back, how short a read or write is, which cancels lose their race, and what
// fails. Loops take turns to run, so a run can be replayed exactly. Files are real,
// but how long they take and whether they are cached is not.
//
// The engine also holds its caller to the contract. It poisons buffers that have
// been taken back, and records a violation when an operation, buffer, socket or
// file is used while the kernel would still have it, or when a loop would have
// waited for a disk.
package sim
