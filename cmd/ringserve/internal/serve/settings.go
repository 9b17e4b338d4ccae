// Package serve is the command that serves files.
package serve

import (
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
)

// Settings holds the flags of "ringserve serve" and "ringserve check".
type Settings struct {
	Root   string `arg:"" optional:"" unset:"the current folder" help:"The folder or file to serve."`
	Config string `placeholder:"FILE" help:"Read settings from a TOML file: each flag is a key, beside root, [[site]] and [[rule]]."`

	// The help shows the groups in this order.
	Files         fileFlags      `embed:"" group:"files"`
	Listening     cli.Listening  `embed:"" group:"listening"`
	H2C           bool           `name:"h2c" group:"listening" help:"Also take HTTP/2 on plain listeners, from clients that begin with it."`
	ACME          cli.ACME       `embed:"" group:"https"`
	RedirectHTTPS bool           `name:"redirect-https" group:"https" help:"Send plain requests to the first --listen-tls, except those for /.well-known/."`
	NoHTTP2       bool           `name:"no-http2" group:"https" help:"Turn off HTTP/2, which TLS listeners otherwise offer."`
	Accounts      accountFlags   `embed:"" group:"accounts"`
	Uploads       uploadFlags    `embed:"" group:"uploads"`
	Pages         pageFlags      `embed:"" group:"pages"`
	Sharing       cli.Sharing    `embed:"" group:"sharing"`
	Transfers     cli.Transfers  `embed:"" group:"sharing"`
	Access        countryFlags   `embed:"" group:"access"`
	Programs      programFlags   `embed:"" group:"programs"`
	Proxies       cli.Proxies    `embed:"" group:"proxies"`
	URLs          urlFlags       `embed:"" group:"proxies"`
	Process       cli.Process    `embed:"" group:"service"`
	Chroot        bool           `group:"service" help:"Change root to the folder that holds all that is served. It needs root."`
	Logging       accessLogFlags `embed:"" group:"logs"`
	Errors        cli.Errors     `embed:"" group:"logs"`
	Limits        cli.Limits     `embed:"" group:"limits"`
	Requests      requestFlags   `embed:"" group:"limits"`
	Engine        cli.Engine     `embed:"" group:"engine"`
}

// fileFlags says what is served.
type fileFlags struct {
	Mount        cli.Mounts    `placeholder:"PREFIX=DIR" sep:"none" help:"Serve a further folder under a URL prefix, confined like the root. Repeatable."`
	Vhosts       bool          `help:"Serve each host from the folder of its name in ROOT."`
	Index        string        `placeholder:"NAME" default:"index.html" help:"The file that is a folder's own page."`
	NoListing    bool          `help:"Refuse a folder that has no index file, and all archives and searches."`
	NoArchive    bool          `help:"Refuse DIR/?tar and DIR/?zip, which are the folder as one file."`
	Hidden       bool          `help:"Serve names that start with a dot."`
	Symlinks     conn.Symlinks `placeholder:"POLICY" enum:"beneath,never,follow" default:"beneath" help:"Which symbolic links to follow: beneath (those that stay inside the root), never, or follow (all)."`
	SymlinksInto cli.Paths     `placeholder:"DIR" sep:"none" help:"Also follow links, absolute ones too, that lead into this folder. It is confined like the root. Repeatable."`
	Header       cli.Headers   `placeholder:"'NAME: VALUE'" sep:"none" help:"Add a field to responses, such as Cache-Control. Repeatable."`
	MimeTypes    string        `placeholder:"FILE" help:"Add media types, in the format of mime.types."`
	Digests      bool          `help:"Give each file's SHA-256, computed in the background: in Repr-Digest, listings and FILE?sha256."`
	DigestFile   string        `placeholder:"FILE" unset:"ringserve/digests in the user's cache folder" help:"Where digests are kept."`
}

// countryFlags holds the flags that allow or refuse clients by country.
type countryFlags struct {
	GeoIP        string        `name:"geoip" placeholder:"FILE" help:"A database of countries, in MaxMind's format."`
	AllowCountry cli.Countries `guard:"" placeholder:"CODE" sep:"none" help:"Serve only these countries, such as DE,FR, and what --allow names. Repeatable."`
	DenyCountry  cli.Countries `guard:"each" placeholder:"CODE" sep:"none" help:"Refuse these countries, even where an address is allowed. Repeatable."`
}

// requestFlags holds the limits that only HTTP has.
type requestFlags struct {
	MaxHead          cli.Size      `short:"m" placeholder:"SIZE" default:"32KiB" min:"1KiB" max:"1MiB" help:"The longest request line and fields."`
	HeadTimeout      time.Duration `short:"T" placeholder:"TIME" default:"10s" min:"10ms" max:"168h" help:"How long a whole request head may take to arrive."`
	KeepaliveTimeout time.Duration `placeholder:"TIME" min:"10ms" max:"168h" unset:"the idle timeout" help:"How long a connection may wait between requests."`
}

// accessLogFlags holds the flags of the access log.
type accessLogFlags struct {
	AccessLog string          `short:"l" placeholder:"FILE" unset:"standard output" help:"Append a line for each request here."`
	LogFormat httpx.LogFormat `placeholder:"FORMAT" enum:"combined,extended,json" default:"combined" help:"The access log's format: combined, extended (which adds the host, duration and protocol), or json."`
	Quiet     bool            `short:"q" help:"Keep no access log."`
}
