// Package ring is a binding to Linux's io_uring, in liburing's vocabulary. It
// needs Linux 5.11 or later and no cgo, and allocates nothing to prepare,
// submit or complete a request.
//
// Take an entry with [Ring.SQE], fill it with one of the methods of [SQE], pass
// it to the kernel with [Ring.Submit] or [Ring.SubmitAndWait], and collect the
// result with [Ring.Reap]. Matching results to requests, resuming short
// transfers and tracking what is in flight are left to the caller.
//
// What has no method can be reached through [SQE.Raw] and [Ring.Register].
//
// # Memory
//
// An address in an SQE is a number that the garbage collector cannot see, and
// goroutine stacks move. The package deals with the stacks: whatever is passed
// to a method of SQE is placed on the heap by the compiler, so the address of a
// local variable is safe to pass, at the price of allocating that variable.
//
// The caller deals with the collector. Keep every buffer, path and structure
// reachable, and leave it alone, until the request's last CQE has been reaped:
// the one for which [CQE.More] is false. Hold it in a long-lived structure, or
// call [runtime.KeepAlive] afterwards. Memory from mmap must stay mapped for as
// long. Closing a descriptor, or the ring, does not end that duty.
//
// # Threads
//
// A Ring is not safe for concurrent use. The kernel ties each request to the
// thread that submitted it, and cancels it if that thread exits, so drive a
// ring from one goroutine that has called [runtime.LockOSThread]. With
// [SetupSingleIssuer] or [Ring.RegisterRingFD] that is a requirement.
//
// # Features
//
// Distributions backport features and sandboxes remove them, so find them by
// trying. An unknown setup flag or registration fails with EINVAL,
// [Ring.Features] and [Ring.Probe] list properties and operations, and an
// unknown variant of an operation, such as a multishot, completes with EINVAL.
// The kernel versions in these comments are only a guide.
//
// Every error wraps a [golang.org/x/sys/unix.Errno], for use with [errors.Is].
package ring
