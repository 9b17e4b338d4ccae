package site

import (
	"bytes"
	"net/netip"
	"syscall"
)

// A View is a site as one client may see it.
type View struct {
	Site   *Site
	Client netip.Addr
	Grant

	// Internal is set while an X-Accel-Redirect is followed. Check then admits only what an
	// internal rule covers, and asks for no sign-in.
	Internal bool

	agentIn      agentSet // The rules' lists that the request's user agent is in.
	agentMatters bool     // A rule that selects by user agent has covered something that was asked about.

	// With virtual hosts, these are the name by which the host's folder is opened, and its
	// real name. They differ if it is outside the root.
	home, realHome []byte
}

// Reset makes v an unauthorized client's view of a site. It keeps its buffers.
func (v *View) Reset(site *Site) {
	v.Site, v.Grant, v.home, v.realHome = site, Grant{}, v.home[:0], v.realHome[:0]
	v.Internal, v.agentIn, v.agentMatters = false, agentSet{}, false
}

// Detached returns a copy that another goroutine can keep.
func (v View) Detached() *View {
	v.home, v.realHome = bytes.Clone(v.home), bytes.Clone(v.realHome)
	return &v
}

// SetHome records what opening a virtual host's folder gave. It must come before Locate in a mount that is ByHost.
func (v *View) SetHome(host, realName []byte, isDir bool) error {
	v.realHome = append(v.realHome[:0], realName...)
	if bytes.HasPrefix(realName, []byte("/")) {
		realName = host
	}
	v.home = append(v.home[:0], realName...)
	if !isDir || len(v.home) == 0 {
		return syscall.ENOENT
	}
	return nil
}

// homeIsNested reports whether the host's folder in m is a link to a folder inside that of another host.
// Hosts are added without a reload, so this is known only for each request.
func (v *View) homeIsNested(m *Mount) bool { return m.ByHost && bytes.IndexByte(v.home, '/') >= 0 }

// A Key is equal for two views only if Check gives them the same answers.
type Key struct {
	site       *Site
	home       string
	client     netip.Addr // Only where a rule goes by it.
	agentIn    agentSet
	authorized bool
	user       string // Only where a rule goes by it.
	internal   bool
	scope      string
}

// Key returns the view's key. It allocates.
func (v *View) Key() Key {
	key := Key{site: v.Site, home: string(v.realHome), agentIn: v.agentIn, authorized: v.Authorized, internal: v.Internal, scope: v.scopeKey()}
	if v.Site.shared.holds(accessRule) || v.Site.own.holds(accessRule) || v.Site.aliases.holds(limitRule) {
		key.client = v.Client
	}
	if v.Site.hasRights {
		key.user = v.User
	}
	return key
}
