// Package serve is the command that serves files.
package serve

import (
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
)

// Command holds the flags of "ringserve serve".
type Command struct {
	Root string `arg:"" optional:"" default:"." help:"The folder or file to serve."`

	Listening     cli.Listening `embed:"" group:"Listening:"`
	RedirectHTTPS bool          `name:"redirect-https" group:"Listening:" help:"Send plain requests to the first --listen-tls, but for /.well-known/."`
	Files         Files         `embed:"" group:"Files:"`
	Limits        cli.Limits    `embed:"" group:"Limits:"`
	Requests      Requests      `embed:"" group:"Limits:"`
	Sharing       cli.Sharing   `embed:"" group:"Sharing:"`
	Transfers     cli.Transfers `embed:"" group:"Sharing:"`
	Logging       Logging       `embed:"" group:"Logs:"`
	Errors        cli.Errors    `embed:"" group:"Logs:"`
	Engine        cli.Engine    `embed:"" group:"Engine:"`
}

// Files says what is served.
type Files struct {
	Symlinks  conn.Symlinks `placeholder:"POLICY" enum:"beneath,never,follow" default:"beneath" help:"Which symbolic links to follow: beneath (those that stay inside the root), never, or follow (all)."`
	Hidden    bool          `help:"Serve names that start with a dot."`
	NoListing bool          `help:"Refuse a folder that has no index file."`
	Index     string        `placeholder:"NAME" default:"index.html" help:"The file that is a folder's own page."`
	Mount     cli.Mounts    `placeholder:"PREFIX=DIR" sep:"none" help:"Serve a further folder under a URL prefix, confined like the root. Repeatable."`
	MimeTypes string        `placeholder:"FILE" help:"Add media types, in the format of mime.types."`
}

// Requests holds the limits that only HTTP has.
type Requests struct {
	MaxHead          cli.Size      `short:"m" placeholder:"SIZE" default:"32KiB" min:"1KiB" max:"1MiB" help:"The longest request line and fields."`
	HeadTimeout      time.Duration `short:"T" placeholder:"TIME" default:"10s" min:"10ms" max:"168h" help:"For a whole request head, however it trickles."`
	KeepaliveTimeout time.Duration `placeholder:"TIME" min:"10ms" max:"168h" unset:"the idle timeout" help:"Between requests."`
}

// Logging is about the access log.
type Logging struct {
	AccessLog string          `short:"l" placeholder:"FILE" unset:"standard output" help:"Append a line for each request here."`
	LogFormat httpx.LogFormat `placeholder:"FORMAT" enum:"combined,json" default:"combined" help:"The access log's format: combined or json."`
	Quiet     bool            `short:"q" help:"Keep no access log."`
}

// Help implements kong.HelpProvider.
func (*Command) Help() string {
	return `SIGTERM or Ctrl-C lets downloads finish, and a second one quits at once. SIGHUP reopens the logs.

Examples:

	ringserve                                    this folder, to this machine
	ringserve --listen :8080 ~/files             a folder, to everyone
	ringserve -p 9000 big.iso                    one file
	ringserve --mount /iso=/mnt/disk2 /srv       two trees
	ringserve -q --listen unix:/run/files.sock   behind a proxy`
}
