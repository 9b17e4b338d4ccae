package lab

import (
	"slices"
	"strings"

	"github.com/ringserve/ringserve/bench/internal/servers"
)

// A variation compares the settings of one of ringserve's flags. The first is the baseline. Each is
// passed explicitly, so nothing depends on the current defaults.
type variation struct {
	flag, engine string
	settings     []string
	workloads    []string // The workloads that the flag can affect.
	with         []string // Other flags that it needs in order to have an effect.
}

func variations() []variation {
	small := []string{"hot-small", "pipelined", "churn", "many-connections", "echo"}
	bodies := []string{"hot-large", "cold-single", "cold-crowd"}
	feature := func(name string, workloads []string, with ...string) variation {
		return variation{"ring-features", "uring", []string{"-" + name, "+" + name}, workloads, with}
	}
	accepting := []string{"churn", "scale-loops"}
	shortReads := []string{"cold-ranges", "mirror-day"}
	all := []variation{
		{"body", "uring", []string{"auto", "sendfile", "splice", "copy", "zerocopy", "direct"}, bodies, nil},
		{"body", "epoll", []string{"auto", "sendfile", "splice", "copy", "direct"}, bodies, nil},
		feature("multishot", small),
		feature("multishot-accept", accepting),
		feature("provided-buffers", small),
		feature("fixed-buffers", []string{"cold-single", "cold-ranges", "cold-crowd"}),
		feature("fixed-buffers", []string{"hot-large"}, "--body=copy"),
		feature("fixed-buffers", []string{"hot-large"}, "--body=zerocopy"),
		feature("fixed-files", append(slices.Clone(small), "cold-ranges")),
		feature("registered-ring", []string{"hot-small", "churn", "echo"}),
		feature("defer-taskrun", append([]string{"hot-large"}, small...)),
		feature("sqpoll", []string{"hot-small", "pipelined", "echo", "scale-loops"}),
		feature("bundled-send", shortReads, "--io-features=+vectored-send"),
		feature("bundled-send", []string{"packages"}, "--io-features=+vectored-send", "--body=copy"),
		feature("fixed-send", []string{"cold-single", "cold-ranges", "cold-crowd"}),
		feature("fixed-send", []string{"hot-large"}, "--body=copy"),
		feature("incremental-buffers", small),
		feature("min-wait", append(slices.Clone(small), "scale-connections")),
		{"epoll-trigger", "epoll", []string{"edge", "level"}, append([]string{"hot-large"}, small...), nil},
		{"accept", "uring", []string{"shared", "reuseport"}, accepting, nil},
		{"accept", "epoll", []string{"shared", "reuseport"}, accepting, nil},
	}
	onBothEngines := func(name string, workloads []string, with ...string) {
		for _, engine := range []string{"uring", "epoll"} {
			all = append(all, variation{"io-features", engine, []string{"-" + name, "+" + name}, workloads, with})
		}
	}
	onBothEngines("dontcache", []string{"cold-single", "cold-ranges", "cold-crowd"})
	onBothEngines("vectored-send", shortReads)
	onBothEngines("vectored-send", []string{"packages"}, "--body=copy")
	onBothEngines("napi", []string{"hot-small", "echo"})
	onBothEngines("mptcp", []string{"hot-small", "churn", "hot-large"})
	return all
}

// names are what selects the variation: its flag, and a feature's own name.
func (v variation) names() []string {
	if feature, ok := strings.CutPrefix(v.settings[0], "-"); ok {
		return []string{v.flag, feature}
	}
	return []string{v.flag}
}

// SwitchNames lists all that can be varied.
func SwitchNames() (names []string) {
	for _, v := range variations() {
		for _, name := range v.names() {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

func (l *lab) variations(engines []servers.Server) (all []comparison) {
	for _, v := range variations() {
		i := slices.IndexFunc(engines, func(s servers.Server) bool { return s.Name == v.engine })
		if i < 0 || !slices.ContainsFunc(v.names(), func(name string) bool { return slices.Contains(l.Vary, name) }) {
			continue
		}
		var variants []servers.Server
		for _, setting := range v.settings {
			s := engines[i]
			s.Name, s.Flags = setting, slices.Concat(s.Flags, v.with, []string{"--" + v.flag + "=" + setting})
			variants = append(variants, s)
		}
		varied := strings.Join(slices.Concat([]string{v.engine}, v.with, []string{"--" + v.flag}), " ")
		for _, name := range v.workloads {
			if len(l.Workloads) == 0 || slices.Contains(l.Workloads, name) {
				for _, w := range l.named(name) {
					all = append(all, comparison{w, variants, varied})
				}
			}
		}
	}
	return all
}
