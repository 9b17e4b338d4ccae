package cli

import "runtime/debug"

// Version is the module's version, which for a build in a checkout names the commit.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
