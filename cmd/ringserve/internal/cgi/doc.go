// Package cgi runs programs for requests, as RFC 3875 says.
//
// A [Gateway] holds what the programs of all folders share: the limits, the error log
// and the temporary folder. Unlike net/http/cgi it can stop a program. Each leads a
// process group, and nothing in that group outlasts the program, its request, its time
// or the server.
//
// Programs are trusted as far as the server is: they have its user and its sandbox,
// which [Gateway.Rules] widens for them. Keeping their source from being served is
// left to the caller.
package cgi
