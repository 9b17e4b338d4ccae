package accounts

import (
	"errors"
	"net/http"
	"time"
)

const (
	// SignInPath also offers to sign out, to those who are signed in.
	SignInPath   = "/.ringserve/login"
	signOutPath  = "/.ringserve/logout"
	registerPath = "/.ringserve/register"
)

var errDiffer = errors.New("the two passwords differ")

// Routes returns the pages, by their paths.
func (g *Gate) Routes() map[string]http.Handler {
	routes := map[string]http.Handler{
		SignInPath:  form{g, page{Title: "Sign in", Action: SignInPath, MayRegister: g.openRegistration}, g.signIn},
		signOutPath: form{g, page{Title: "Sign out"}, g.signOut},
	}
	if g.openRegistration {
		routes[registerPath] = form{g, page{Title: "Register", Action: registerPath, Registering: true}, g.register}
	}
	return routes
}

// A form shows its page on GET, and again with the reason when a POST fails.
type form struct {
	gate   *Gate
	blank  page
	submit func(http.ResponseWriter, *http.Request) error
}

func (f form) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	var err error
	shown := f.blank
	switch {
	case isRead(r) && shown.Action != "":
		if shown.User, err = f.gate.sessionUser(r); err == nil {
			shown.Title = "Signed in"
		} else if errors.Is(err, errStranger) {
			err = nil
		}
		shown.Next = localTarget(r.URL.Query().Get("next"))
	case r.Method == http.MethodPost:
		if err = f.gate.readForm(r); err == nil {
			err = f.submit(w, r)
		}
		if shown.Name, shown.Next = r.PostForm.Get("name"), localTarget(r.Form.Get("next")); err == nil {
			redirect(w, shown.Next)
			return
		}
	default:
		if w.Header().Set("Allow", "POST"); shown.Action != "" {
			w.Header().Set("Allow", "GET, HEAD, POST")
		}
		http.Error(w, "Send this form by POST.", http.StatusMethodNotAllowed)
		return
	}
	status := http.StatusOK
	if err != nil {
		status, shown.Problem = explain(w.Header(), err)
	}
	shown.send(w, status)
}

func (g *Gate) signIn(w http.ResponseWriter, r *http.Request) error {
	name, hash, err := g.checkPassword(r, r.PostForm.Get("name"), r.PostForm.Get("password"))
	if err != nil {
		return err
	}
	return g.startSession(w, r, name, hash)
}

// signOut keeps the cookie if it fails, so that it can be tried again.
func (g *Gate) signOut(w http.ResponseWriter, r *http.Request) error {
	err := g.endSession(r)
	if err == nil {
		setCookie(w, r, "", -time.Second)
	}
	return err
}

func (g *Gate) register(w http.ResponseWriter, r *http.Request) error {
	secret := r.PostForm.Get("password")
	if r.PostForm.Has("again") && r.PostForm.Get("again") != secret {
		return errDiffer
	}
	name, hash, err := g.addUser(r, r.PostForm.Get("name"), secret)
	if err != nil {
		return err
	}
	return g.startSession(w, r, name, hash)
}
