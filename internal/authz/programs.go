package authz

import (
	"context"
	"net/http"
)

// Programs is a route that runs the programs in a folder. A rule or protected prefix that names one of
// those programs then applies to it under every URL that reaches it.
type Programs interface {
	http.Handler

	// ProgramFolder returns an absolute path without symbolic links.
	ProgramFolder() string
}

type programCheckKey struct{}

// WithProgramCheck returns a context in which MayRun calls check.
func WithProgramCheck(ctx context.Context, check func(urlPath, file string) bool) context.Context {
	return context.WithValue(ctx, programCheckKey{}, check)
}

// MayRun reports whether a request's client may run a file, which it has named by urlPath. It blocks.
// It is false unless httpx has passed the request to a route that implements Programs.
func MayRun(r *http.Request, urlPath, file string) bool {
	check, ok := r.Context().Value(programCheckKey{}).(func(urlPath, file string) bool)
	return ok && check(urlPath, file)
}
