package authz

import (
	"context"
	"net/http"
)

// These stand for users in a rule's lists. No account can have such a name.
const (
	// Owner is also a segment of the rule's prefix, and stands for the user whose name is there in the path.
	Owner = "{user}"

	// Anyone is every user. Among writers it is also strangers, where those may upload.
	Anyone = "*"
)

type homeCheckKey struct{}

// WithHomeCheck returns a context in which HasHome calls check.
func WithHomeCheck(ctx context.Context, check func(user string) bool) context.Context {
	return context.WithValue(ctx, homeCheckKey{}, check)
}

// HasHome reports whether a prefix with Owner gives a user something that exists. It blocks.
// r must be a request that httpx has passed to a route.
func HasHome(r *http.Request, user string) bool {
	check, ok := r.Context().Value(homeCheckKey{}).(func(user string) bool)
	return ok && check(user)
}
