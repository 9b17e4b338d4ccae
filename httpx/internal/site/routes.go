package site

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

type route struct {
	name    string
	subtree bool
	handler http.Handler
}

func (s *Set) addRoutes(routes map[string]http.Handler) error {
	for pattern, handler := range routes {
		if !strings.HasPrefix(pattern, "/") || handler == nil {
			return fmt.Errorf("route %q needs a path that starts with a slash, and a handler", pattern)
		}
		s.routes = append(s.routes, route{nameOf(pattern), strings.HasSuffix(pattern, "/"), handler})
	}
	slices.SortFunc(s.routes, func(a, b route) int { return len(b.name) - len(a.name) })
	return nil
}

// RouteFor returns the handler for a name, which was asked for as a folder or not.
func (s *Set) RouteFor(name []byte, folder bool) http.Handler {
	for _, r := range s.routes {
		rest, ok := CutFolder(name, r.name)
		if ok && r.subtree == (len(rest) > 0 || folder) {
			return r.handler
		}
	}
	return nil
}

type viewKey struct{}

// Bind returns a route's handler with a copy of the view in its requests' context.
func (v *View) Bind(route http.Handler) http.Handler {
	view := v.Detached()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		route.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), viewKey{}, view)))
	})
}

// User returns the user of the view that a request's handler is bound to, or "".
func User(r *http.Request) string {
	if view, ok := r.Context().Value(viewKey{}).(*View); ok {
		return view.User
	}
	return ""
}
