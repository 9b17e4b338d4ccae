// Package plan decides what to answer, from a request and a file's metadata: the status, the fields,
// and the body as pieces of text and spans of the file. It does no I/O, and its caller passes in the
// time.
//
// The caller uses [Response.File] or [Response.Plain], then [Response.FillHead], and then
// [Response.Next] as the client takes the body. A plan keeps no view into the request, and depends on
// nothing that differs between replicas.
package plan
