// Package dav has the parts of WebDAV (RFC 4918) that need no file and no connection: its XML, the If field, and
// the table of locks. Package respond has the methods, and decides who may use them.
package dav
