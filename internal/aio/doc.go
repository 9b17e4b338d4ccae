// Package aio is the contract between a loop and its engine.
//
// The loop fills in an [Op] that it owns, submits it, and gets it back from
// Wait with its result. Engines are thin: they perform operations and report
// what happened. Short writes, timeouts, limits and closing are the loop's
// business, so they are written once and are the same on every engine.
//
// The rules:
//
//   - One Submit gives exactly one result, through Wait, never during Submit.
//   - Until then the operation and all memory it refers to are the engine's.
//   - Results come in any order.
//   - Cancel is a request. The result still comes, and may be a success.
//   - A socket has at most one Recv and one outgoing operation in flight, and
//     is closed only when it has none.
//   - Nothing waits for a disk on the loop's thread. An operation that might do
//     so names a [Lane].
package aio
