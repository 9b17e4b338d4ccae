package httpx

import (
	"io"
	"net/http"
	"net/netip"
	"os"
	"time"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx/internal/media"
	"github.com/ringserve/ringserve/httpx/internal/site"
	"github.com/ringserve/ringserve/internal/authz"
	"github.com/ringserve/ringserve/internal/private"
)

// A LogFormat is the layout of the access log.
type LogFormat string

const (
	LogCombined LogFormat = "combined" // That of Apache and nginx. The default.
	LogJSON     LogFormat = "json"     // An object a line.

	// LogExtended is LogCombined, followed by the host, the duration in seconds and the protocol.
	LogExtended LogFormat = "extended"
)

// Config says what to serve. A zero field means its default.
type Config struct {
	hooksAccess

	// Root is a folder, by default the current one. It may also be one file, which
	// is then served under its own name. With Sites it serves all other hosts, and has
	// no default.
	Root string

	// Mounts maps URL prefixes to further roots.
	Mounts map[string]string

	// VirtualHosts serves each host from the folder of its name in Root, which may be
	// a link to another. Sites come first.
	VirtualHosts bool
	Sites        []Site

	// Rules apply to every site.
	Rules []Rule

	// Protect is prefixes that are served only to clients whom Authorize admits. It covers
	// those places on disk, whichever link, mount or site leads to them. Their responses
	// have "Cache-Control: private, no-store" in place of any other.
	Protect []string

	// Authorize says who a request is from, or gives a handler that refuses it. It runs off
	// the loops, at most 1024 at once, and the request has no body. It is also asked about
	// listings and archives that may hold something protected, and there a refusal
	// leaves that out, unless an archive was asked for with credentials. A handler finds the user with [User].
	Authorize func(*http.Request) (user string, refusal http.Handler)

	// SignInPath is a page that listings offer, with their own path as its "next" parameter.
	SignInPath string

	// Upload is prefixes beneath which PUT, MKCOL, DELETE and MOVE work, for those whom Authorize admits.
	// Each must name a folder without a link on the way. A mount beneath a prefix needs a prefix of its own.
	// Files there are served in a CSP sandbox, and never as index files or precompressed copies.
	Upload []string

	// OpenUpload lets anyone add files and folders there, but not replace, move or remove them.
	OpenUpload bool

	// MaxUpload limits the bytes of one file. MinFree is the bytes that uploads leave free on a disk:
	// by default 1 GiB, or a twentieth of the disk if that is less. A negative MinFree means none.
	MaxUpload, MinFree int64

	// WebDAV lets clients mount the site. It is read-only outside Upload, where PUT then makes no missing
	// folder. Locks are kept in memory.
	WebDAV bool

	// Withhold is files and folders on disk that are never served, listed or archived.
	Withhold []string

	// Routes maps paths to handlers, which come before files. A path that ends in a
	// slash takes all beneath it, and the longest match wins. A handler sees the
	// whole path, decoded, without empty and "." segments. At most 1024 run at once.
	// One can leave a file to the server, with [ServeFile] or X-Accel-Redirect.
	Routes map[string]http.Handler

	Symlinks  conn.Symlinks
	Hidden    bool   // Serve names that start with a dot.
	NoListing bool   // Answer 403 for a folder without an index file, and search no folder.
	NoArchive bool   // Answer 403 for DIR/?tar and DIR/?zip, as NoListing does too.
	Index     string // A folder's own page, by default index.html.

	// SymlinksInto is folders that links may also lead into, absolute ones too. A link must name
	// one by this path or by its real one. They are confined as a root is. It needs SymlinksBeneath.
	SymlinksInto []string

	// Title names the site in its listings. Style is the path of a style sheet in the site, which
	// listings load after their own. Readme shows a folder's README under its listing.
	Title, Style string
	Readme       bool

	// ErrorPages maps a status from 400 to 599 to the path of a file in the site, which is then the
	// body of the server's own responses with that status, for a client that may have the file.
	ErrorPages map[int]string

	// BasePath is where the site lies in URLs, such as "/files", percent-encoded. Other requests
	// get 404. All other paths in the Config, and those that handlers see, are without it.
	// In links and redirects, a trusted proxy's X-Forwarded-Prefix takes its place.
	BasePath string

	// CORS is the origins, such as "https://example.org", whose pages may read responses, also
	// with a visitor's credentials. "*" lets all other pages read them without credentials.
	CORS []string

	// Digests gives each file's SHA-256, once it has been computed in the background.
	// DigestFile, if it is set, keeps them. It must be open for reading and appending.
	Digests    bool
	DigestFile *os.File

	// RedirectHTTPS makes plain listeners send clients to the first TLS one, but for
	// /.well-known/, where certificates are applied for.
	RedirectHTTPS bool

	// H2C makes plain listeners also take HTTP/2, from clients that begin with it. A TLS
	// listener speaks HTTP/2 if its tls.Config has "h2" in NextProtos, and the client chooses that.
	H2C bool

	// MediaTypes adds to the built-in table. Its keys are extensions, without the dot.
	MediaTypes map[string]string

	// MaxHead limits the request line and fields, by default to 32 KiB.
	MaxHead int

	// HeadTimeout limits the time for a whole request head, and before that for a TLS
	// handshake, by default to 10 seconds.
	HeadTimeout time.Duration

	// KeepAliveTimeout limits the time between requests, by default to Conn.IdleTimeout.
	KeepAliveTimeout time.Duration

	// AccessLog gets a line for each request, if it is set. If it blocks or fails,
	// lines are dropped and counted, and serving goes on.
	AccessLog io.Writer
	LogFormat LogFormat

	// Conn has the engine, the limits on connections, the error log, and the proxies
	// whose X-Forwarded-For is believed. Its MaxInput is raised to hold a head or a frame, and
	// its HandshakeTimeout and NotTLS are replaced.
	Conn conn.Config
}

// hooksAccess carries the command's hooks.
type hooksAccess = private.Value[authz.Hooks]

// A Site is a tree for some hosts. All else in the Config applies to it, but for Mounts
// and what the site sets for itself.
type Site struct {
	Hosts  []string // Such as "example.org", or "*.example.org" for all names beneath it.
	Root   string
	Mounts map[string]string
	Rules  []Rule

	// Protect adds to Config.Protect. The places on disk that it names are protected on every site.
	Protect []string

	// Upload adds to Config.Upload, for this site.
	Upload []string

	// Each of these replaces the Config's field, unless it is zero.
	Index                string
	NoListing, NoArchive *bool
	AccessLog            io.Writer
	LogFormat            LogFormat

	// A site that sets either of these does not get Config.SymlinksInto.
	Symlinks     conn.Symlinks
	SymlinksInto []string

	// NoAccessLog keeps the site's requests out of every access log.
	NoAccessLog bool
}

// A Rule applies to a path and all beneath it, by whole segments. Where several rules set
// one value, the longest prefix wins, and then the last rule.
type Rule struct {
	// Prefix may be empty, for "/", if Match or UserAgent is set.
	Prefix string

	// Match narrows the rule to the paths that match a pattern, such as "/pub/**/*.iso", and all
	// beneath them. Without a first slash it is relative to Prefix, and one name matches at any depth.
	// Its first folders that have no wildcard count as the rule's prefix.
	Match string

	// UserAgent narrows the rule to requests whose whole User-Agent matches one of these, in any
	// letter case. A * stands for any text, and "-" for a request without the field.
	UserAgent []string

	// Admits, if it is set, says who may have these paths, also by way of a link. Others
	// get 403. Every rule that applies must admit a client. It is called on the loops, and
	// must not block. The address is not valid on a Unix socket.
	Admits func(client netip.Addr) bool

	// Header is added to responses that lack its fields, though Cache-Control and Expires
	// not to errors. It replaces a shorter rule's fields by name; an empty value removes one.
	Header http.Header

	// Read and Write, unless they are nil, name the users who may have these paths and who may upload
	// to them, as Config.Authorize spells them. Every rule that covers any name of a file, on any site, must
	// admit the user. "*" is any user. "{user}" may also be a segment of Prefix, and is then the user
	// whose name is there in the path. Without Write, only those in Read may upload.
	Read, Write []string

	// Redirect is a path or a URL that replaces the prefix. The rest of the path and the query
	// are kept. RedirectStatus is 301, the default, or 302, 303, 307 or 308.
	Redirect       string
	RedirectStatus int

	// Exact narrows a rule that redirects to the prefix itself, without what is beneath it.
	Exact bool

	// Type is the files' media type. Encoding declares that they are stored in "gzip", "br" or
	// "zstd", or with "identity" in none.
	Type, Encoding string

	// Hide is patterns of names beneath the prefix that are treated as missing.
	Hide []string

	// DotNames is patterns of names with a leading dot that are served without Config.Hidden.
	DotNames []string

	// Listing and Archive, unless they are nil, turn those on or off. An archive needs a listing.
	Listing, Archive *bool

	// ClientRate is the bytes a second that one client may take of these paths.
	ClientRate int64

	// Internal keeps the prefix for responses that name a file in X-Accel-Redirect. A client that asks
	// for it gets 404, whichever link, mount or site leads there.
	Internal bool
}

// Check returns what Start would say of the trees, sites, rules and routes.
func (c Config) Check() error {
	settings, err := newSettings(c)
	if err != nil {
		return err
	}
	defer settings.answers.Sites.Close()
	if receive := private.Get(&c).ReceivePaths; receive != nil {
		receive(settings.answers.Sites.ProtectedPaths())
	}
	if receive := private.Get(&c).ReceiveUploadFolders; receive != nil {
		receive(uploadFolders(settings.answers.Sites))
	}
	return nil
}

// Check returns what Start would say of the rule.
func (r Rule) Check() error { return site.Rule(r).Check() }

// ReadMediaTypes reads a mime.types file, Apache's or nginx's, for Config.MediaTypes.
func ReadMediaTypes(r io.Reader) (map[string]string, error) { return media.Read(r) }
