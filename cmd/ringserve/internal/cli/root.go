package cli

import (
	"os"

	"github.com/alecthomas/kong"
)

// NamesRoot reports whether a root or a site is configured, as opposed to the default.
func (in *Invocation) NamesRoot() bool {
	return len(in.Sites) > 0 || in.rootArgument().Target.String() != ""
}

// FileIsEmpty reports whether there is a --config file, and it holds no settings.
func (in *Invocation) FileIsEmpty() bool { return in.file != nil && len(in.file.offsets) == 0 }

// rootArgument returns the command's ROOT, or nil if it takes none.
func (in *Invocation) rootArgument() *kong.Positional {
	if command := in.ctx.Selected(); command != nil {
		for _, argument := range command.Positional {
			if argument.Name == "root" {
				return argument
			}
		}
	}
	return nil
}

// takeRoot fills in ROOT if the command line left it out: from its variable, or else the file.
func (in *Invocation) takeRoot() {
	argument := in.rootArgument()
	if argument == nil {
		return
	}
	root, variable, key := argument.Target, os.Getenv(variableName("root")), ""
	if in.file != nil {
		key = in.file.root
	}
	switch {
	case root.String() != "":
	case variable != "":
		root.SetString(variable)
		if key != "" && key != variable { // The variable may be meant for something else, such as an install script.
			in.warnf("RINGSERVE_ROOT overrules the root in %s, so %q is served and not %q", in.file.path, variable, key)
		}
	case key != "":
		root.SetString(key)
		in.fromFile["root"] = true
	case in.FileIsEmpty():
		in.warnf("%q holds no settings, so the current folder is served", in.file.path)
	}
}
