package httpx

import "net/http"

type userKey struct{}

// User returns who Config.Authorize said that a request for a protected route is from.
func User(r *http.Request) string {
	user, _ := r.Context().Value(userKey{}).(string)
	return user
}
