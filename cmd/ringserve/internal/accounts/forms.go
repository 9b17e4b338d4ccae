package accounts

import (
	"errors"
	"net/http"
	"time"

	"github.com/ringserve/ringserve/internal/authz"
)

const (
	// SignInPath also offers to sign out, to those who are signed in.
	SignInPath   = "/.ringserve/login"
	signOutPath  = "/.ringserve/logout"
	registerPath = "/.ringserve/register"

	// openParameter asks the page of a user who is signed in to go on to "next".
	openParameter = "open"
)

var errPasswordsDiffer = errors.New("the two passwords differ")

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
	// With a deadline, a wait for a hash or the database does not count as idle.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(authz.Timeout))
	switch hasPage := f.blank.Action != ""; {
	case r.Method == http.MethodPost:
		f.post(w, r)
	case isRead(r) && hasPage:
		f.show(w, r)
	case isNavigation(r):
		redirect(w, prefixOf(r)+SignInPath) // That page has the button for signing out.
	default:
		allowed := "POST"
		if hasPage {
			allowed = "GET, HEAD, POST"
		}
		w.Header().Set("Allow", allowed)
		http.Error(w, "Send this form by POST.", http.StatusMethodNotAllowed)
	}
}

func (f form) show(w http.ResponseWriter, r *http.Request) {
	shown, query := f.blank, r.URL.Query()
	shown.Next = localTarget(prefixOf(r), query.Get("next"))
	user, err := f.gate.sessionUser(r)
	switch {
	case errors.Is(err, errNoCredentials):
		shown.send(w, r, http.StatusOK)
	case err != nil:
		shown.sendProblem(w, r, err)
	default:
		f.gate.showSignedIn(w, r, user, shown.Next, query.Has(openParameter))
	}
}

// showSignedIn makes the browser go on to next if open is set. If that is a download, this page stays.
func (g *Gate) showSignedIn(w http.ResponseWriter, r *http.Request, user, next string, open bool) {
	shown := page{Title: "Signed in", User: user, Next: folderOf(next)}
	if !g.NoListing || shown.Next == next {
		shown.Folder = shown.Next
	}
	if open {
		shown.Opening = next
		w.Header().Set("Refresh", "0; url="+next)
	}
	shown.send(w, r, http.StatusOK)
}

func (f form) post(w http.ResponseWriter, r *http.Request) {
	err := f.gate.readForm(w, r)
	if err == nil {
		err = f.submit(w, r)
	}
	shown := f.blank
	shown.Name, shown.Next = r.PostForm.Get("name"), localTarget(prefixOf(r), r.Form.Get("next"))
	switch signsIn := f.blank.Action != ""; {
	case err != nil:
		if !signsIn {
			shown.Folder = folderOf(shown.Next)
		}
		shown.sendProblem(w, r, err)
	case signsIn && showsPage(r) && folderOf(shown.Next) != shown.Next:
		// A redirect to a download would leave the form on the screen.
		redirect(w, signInURL(r, shown.Next)+"&"+openParameter)
	default:
		redirect(w, shown.Next)
	}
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
		return errPasswordsDiffer
	}
	name, hash, err := g.addUser(r, r.PostForm.Get("name"), secret)
	if err != nil {
		return err
	}
	return g.startSession(w, r, name, hash)
}
