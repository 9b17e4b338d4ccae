// Package acme gets and renews certificates from an authority (RFC 8555 and 9773).
//
// A serving process starts the ACME process just before it enters its own sandbox. The ACME process
// may connect to the authority and write the storage, and has no listener. It sends certificates and
// challenges over a link to the serving process's [Manager], which keeps them in memory and answers
// the authority's requests. It exits when the link closes.
//
// Both processes always run the same program, so their messages may change. The storage outlasts
// them, so its format has a version.
package acme
