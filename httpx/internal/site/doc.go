// Package site decides who may have what. It knows the hosts, mounts, routes, rules and
// protected prefixes of a server, and nothing about connections or HTTP's framing.
//
// A [Set] holds every [Site], and never changes. A [View] is one site as one client may
// see it. [View.Check] is the one decision: files, precompressed files, listings, archives,
// digests, error pages and CGI programs all go through it. A file is checked in these steps:
//
//  1. [Site.MountFor] and [View.Locate] turn a name in a URL into a [Target].
//  2. Check decides on the name and on its place on disk, before anything is opened.
//  3. The caller opens the target, and gives its real name to [Target.SetReal].
//  4. If a symbolic link has led elsewhere, Check decides again.
//
// A name is a decoded URL path, and a place is a real, absolute path on disk. Neither has
// a slash at either end. Rules and protected prefixes are written as names, but links,
// mounts and sites can give one place several names. So they also apply to the places that
// they name: a rule within its site, and a protected prefix on all sites. A link may also lead
// into a folder that the site names for that (targets.go), where only places are checked.
//
// Names and places are looked up in trees with a node for each path segment (index.go).
// A look-up takes no lock, allocates nothing, and costs the same however many entries there
// are. What all sites share is stored once, and the tree of places refers to it (places.go),
// so memory grows with the length of the configuration. mapping.go and links.go build that tree.
//
// Rules that select by a pattern or a user agent, hide names or set values need a whole name. They are
// stored at their prefix (matching.go), and a place is turned back into its names for them (aliases.go).
//
// The caller opens files, turns errors into statuses, and writes header fields.
package site
