// Package upload changes the files beneath one folder, so that a reader or a crash finds the old state or the new.
//
// A [Tree] reaches every name from its top folder's descriptor, one segment at a time, and follows no link.
// A new file is [Staged] under a reserved name in the folder that it is for. Its rename then never crosses
// a mount point, needs no /proc, and is allowed by every version of Landlock.
//
// Several processes may work in one tree. Each holds flock(2) on a folder while it tests and changes a name
// there, and on a staged file while that is in use. A staged file without a lock was left by a dead process.
// A [Resumable] is a staged file with a record of how much of it is on disk, and outlasts its process.
//
// Every call blocks, so none may be made on a loop. The package knows no client: callers pass in their checks.
package upload
