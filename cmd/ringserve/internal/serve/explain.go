package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"strings"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/store"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/httpx"
	"github.com/ringserve/ringserve/internal/authz"
	"github.com/ringserve/ringserve/internal/private"
)

// explainPool is the buffer pool of the server that explains. It is small, since no body is sent.
const explainPool = 2 << 20

// Explain is "ringserve explain". It starts a server without listeners, sends it one HEAD request,
// and prints how that server has decided.
type Explain struct {
	URL       string `arg:"" help:"A path such as /iso/a.iso, or a whole URL if the host matters."`
	Client    string `placeholder:"IP" default:"127.0.0.1" help:"The address that the request comes from."`
	UserAgent string `placeholder:"TEXT" unset:"none" help:"Its User-Agent field."`
	As        string `placeholder:"NAME" unset:"a stranger" help:"The user who is signed in. No password is needed."`
	Settings
}

// An outcome is what the request has met.
type outcome struct {
	authz.Explanation
	response *http.Response
	stopped  string // Why the request was not taken any further, if it was not.
}

// Run prints the explanation. It succeeds whatever the response's status is.
func (c *Explain) Run(invocation *cli.Invocation) error {
	request, err := c.request()
	if err != nil {
		return err
	}
	c.Chroot = false // Paths are shown as they are outside.
	invocation.Activated, _ = c.assumeSockets()
	p, err := c.prepare(invocation, false)
	if err != nil {
		return invocation.Locate(err)
	}
	user, err := c.user()
	if err != nil {
		return err
	}
	o, err := p.ask(request, user)
	if err != nil {
		return err
	}
	var text strings.Builder
	p.printOutcome(&text, request, o)
	_, err = io.WriteString(os.Stdout, text.String())
	printWarnings(p.service.Warnings)
	return err
}

// user returns the name in --as as it is stored, or "".
func (c *Explain) user() (string, error) {
	name, err := store.Name(c.As)
	if err != nil && c.As != "" {
		return "", fmt.Errorf("--as: %w", err)
	}
	return name, nil
}

func (c *Explain) request() (*http.Request, error) {
	client, err := netip.ParseAddr(c.Client)
	if err != nil {
		return nil, fmt.Errorf("--client: %q is not an address, such as 192.0.2.1 or 2001:db8::1", c.Client)
	}
	text, _, _ := strings.Cut(c.URL, "#") // A client does not send the fragment.
	address, err := url.ParseRequestURI(text)
	if err != nil || !strings.HasPrefix(text, "/") && (address.Host == "" || address.Scheme != "http" && address.Scheme != "https") {
		return nil, fmt.Errorf("%q is not a path such as /iso/a.iso, or a URL such as https://example.org/iso/a.iso", c.URL)
	}
	request := &http.Request{
		Method: http.MethodHead, URL: address, Host: cmp.Or(address.Host, "localhost"), Header: http.Header{}, Body: http.NoBody,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, RemoteAddr: netip.AddrPortFrom(client.Unmap(), 1).String(),
	}
	if c.UserAgent != "" {
		request.Header.Set("User-Agent", c.UserAgent)
	}
	return request, nil
}

// ask has the request answered. It runs no program, and reaches neither an application nor the database of accounts.
func (p *preparation) ask(request *http.Request, user string) (*outcome, error) {
	o, config := &outcome{}, p.config
	stop := func(status int, why string) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			o.stopped = why
			w.WriteHeader(status)
		})
	}
	config.Routes = map[string]http.Handler{}
	for path := range p.config.Routes {
		config.Routes[path] = stop(http.StatusOK, "the answer is up to the program or page at "+path+", which was not run")
	}
	if config.Authorize != nil {
		config.Authorize = func(*http.Request) (string, http.Handler) {
			if user != "" {
				return user, nil
			}
			return "", stop(http.StatusUnauthorized, "it is protected, so it needs a password or a signed link")
		}
	}
	hooks := p.hooks
	hooks.AnswerChallenge, hooks.Explain = nil, func(e authz.Explanation) { o.Explanation = e }
	hooks.Trial = true
	private.Set(&config, hooks)
	config.RedirectHTTPS = false // It needs a TLS listener.
	config.Conn = cli.ConnConfig(p.Engine, p.Limits, slog.New(slog.DiscardHandler))
	config.Conn.Sharing, config.Conn.Loops, config.Conn.BufferMemory = p.service.Sharing, 1, explainPool
	server, err := httpx.Start(config)
	if err != nil {
		return nil, fmt.Errorf("cannot start: %w", err)
	}
	recorder := httptest.NewRecorder()
	server.ServeHTTP(recorder, request)
	o.response = recorder.Result()
	return o, errors.Join(o.response.Body.Close(), server.Shutdown(context.Background()))
}

func (p *preparation) printOutcome(w io.Writer, request *http.Request, o *outcome) {
	line := func(label, text string) {
		if text != "" {
			fmt.Fprintf(w, "%-9s %s\n", label, cli.OneLine(errors.New(text)))
		}
	}
	if p.RedirectHTTPS && request.URL.Scheme == "http" {
		line("First", "--redirect-https sends plain requests to HTTPS, but for /.well-known/; the rest is the answer there")
	}
	if o.Site == authz.NoSite {
		line("Site", "the top level")
	} else {
		line("Site", strings.Join(p.config.Sites[o.Site].Hosts, ", "))
	}
	line("Path", o.Path)
	line("File", o.File)
	line("Leads to", o.LeadsTo)
	for _, rule := range o.Rules {
		location, keys := p.describeRule(rule)
		line("Rule", location+" "+effectOf(rule, o.Path))
		line("", keys)
	}
	if w := o.Writing; w != nil {
		line("Write", "beneath the upload prefix "+w.Prefix)
		line("", "add: "+describeWriters(w.Add))
		line("", "replace, move or delete: "+describeWriters(w.Change))
		if o.LeadsTo != "" {
			line("", "but the path has a symbolic link, which writing never follows")
		}
	} else if o.Path != "" {
		line("Write", "nobody: only files and folders beneath an --upload prefix can be written")
	}
	line("Limits", p.invocation.DescribeGroups("sharing", "access"))
	if o.ClientRate > 0 {
		line("Rate", cli.Size(o.ClientRate).String()+"/s for this client, by a rule")
	}
	if o.stopped != "" && o.response.StatusCode == http.StatusOK {
		line("Answer", o.stopped)
		return
	}
	line("Answer", o.response.Status)
	if o.stopped == "" && o.Refusal != nil {
		o.stopped = o.Refusal.Error()
	}
	line("Why", o.stopped)
	var fields strings.Builder
	_ = o.response.Header.WriteSubset(&fields, map[string]bool{"Date": true}) // A Builder never fails.
	for field := range strings.Lines(fields.String()) {
		line("", strings.TrimSpace(field))
	}
}

// describeRule finds where a rule was written. Those that flags and a site's keys give come before the tables.
func (p *preparation) describeRule(rule authz.CoveringRule) (location, keys string) {
	rules, tables, location := p.config.Rules, p.invocation.Rules, "the server's own header and country settings"
	if rule.Site != authz.NoSite {
		rules, tables, location = p.config.Sites[rule.Site].Rules, p.invocation.Sites[rule.Site].Rules, "the site's own header"
	}
	if i := rule.Index - (len(rules) - len(tables)); i >= 0 {
		return tables[i].Describe()
	}
	return location, ""
}

func describeWriters(w authz.Writers) string {
	switch {
	case w.Strangers:
		return "anyone, by --open-upload"
	case w.AllUsers:
		return "any user"
	case len(w.Users) > 0:
		return "only " + strings.Join(w.Users, ", ")
	}
	return "nobody (" + w.Refusal.Error() + ")"
}

func effectOf(rule authz.CoveringRule, path string) string {
	effect := "applies"
	switch {
	case rule.OtherAgent:
		effect = "is for other user agents"
	case rule.Refuses:
		effect = "refuses this client"
	case rule.RefusesRead && rule.RefusesWrite:
		effect = "lets this client neither read nor write"
	case rule.RefusesRead:
		effect = "does not let this client read"
	case rule.RefusesWrite:
		effect = "does not let this client write"
	}
	if rule.Path != path {
		effect += ", by way of " + rule.Path
	}
	return effect
}
