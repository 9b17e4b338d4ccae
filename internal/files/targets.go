package files

import "github.com/ringserve/ringserve/internal/files/beneath"

// LinkTargets are the folders, beside its own, that a Root's links may lead into, also absolute ones.
type LinkTargets struct{ folders *beneath.Targets }

// NewLinkTargets returns an empty set. If the process has changed its root, chroot is the former path of "/".
func NewLinkTargets(chroot string) *LinkTargets { return &LinkTargets{beneath.NewTargets(chroot)} }

// Add lets links lead into a folder, by its real path or by one of the absolute aliases. The caller still closes it.
func (t *LinkTargets) Add(folder *Root, aliases []string) { t.folders.Add(folder.dir, aliases) }

// AddMissing is Add for a folder that is not open, given its real path. Opening a name in it gives EAGAIN.
func (t *LinkTargets) AddMissing(path string, aliases []string) { t.folders.AddMissing(path, aliases) }

// FollowInto widens SymlinksBeneath by the targets. It must come before any look-up.
func (r *Root) FollowInto(targets *LinkTargets) { r.dir.Targets = targets.folders }

// Resolve returns the real name that Open would, without needing permission to read the file. It blocks.
func (r *Root) Resolve(name string) (realName string, err error) { return r.dir.Resolve(name) }
