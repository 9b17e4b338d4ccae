// Package cgi runs programs for requests, as RFC 3875 specifies.
//
// A [Gateway] holds what the programs of all folders share: the limits, the error log
// and the temporary folder. Unlike net/http/cgi it can stop a program. Each program
// leads a process group. The group is killed when the program exits, its request ends, it
// times out or the server stops.
//
// Programs are trusted as far as the server is: they have its user and its sandbox,
// which [Gateway.Rules] widens for them. The caller must keep their source from being
// served.
package cgi
