package site

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/ringserve/ringserve/internal/authz"
)

func (s *Set) addRoutes(routes map[string]http.Handler) error {
	for pattern, handler := range routes {
		if !strings.HasPrefix(pattern, "/") || handler == nil {
			return fmt.Errorf("route %q needs a path that starts with a slash, and a handler", pattern)
		}
		name := nameOf(pattern)
		p := addPrefix(&s.shared, name, routePath)
		if strings.HasSuffix(pattern, "/") {
			p.subtreeRoute = handler
		} else {
			p.exactRoute = handler
		}
		if programs, ok := handler.(authz.Programs); ok {
			s.programs = append(s.programs, &Mount{prefix: name, place: nameOf(programs.ProgramFolder())})
		}
	}
	return nil
}

// RouteFor returns the handler with the longest path that matches a name, or nil.
// folder says whether the name was asked for with a slash at its end.
func (s *Set) RouteFor(name []byte, folder bool) (handler http.Handler) {
	for n := &s.shared; n.holds(routePath); n, name = n.next(name, routePath) {
		match := n.value.exactRoute
		if len(name) > 0 || folder {
			match = n.value.subtreeRoute
		}
		if match != nil {
			handler = match
		}
	}
	return handler
}

// isRoute reports whether a route matches a name, with or without a slash at its end.
func (s *Set) isRoute(name []byte) bool {
	return s.RouteFor(name, false) != nil || s.RouteFor(name, true) != nil
}

type userKey struct{}

// Bind returns a route's handler for this view. Its requests carry what [User] and [authz.MayRun] need.
func (v *View) Bind(route http.Handler) http.Handler {
	view := v.Detached()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx := context.WithValue(r.Context(), userKey{}, view.User)
		if _, runsPrograms := route.(authz.Programs); runsPrograms {
			ctx = authz.WithProgramCheck(ctx, view.mayRun)
		}
		if view.Site.hasRights {
			ctx = authz.WithHomeCheck(ctx, view.Site.hasHome)
		}
		route.ServeHTTP(w, r.WithContext(ctx))
	})
}

// IsBound reports whether a request has come through [View.Bind].
func IsBound(r *http.Request) bool { return r.Context().Value(userKey{}) != nil }

// User returns the user of the view that a request's handler is bound to, or "".
func User(r *http.Request) string {
	user, _ := r.Context().Value(userKey{}).(string)
	return user
}
