package authz

// A RuleError is what is wrong with an httpx.Rule, and under which key of the configuration file.
type RuleError struct {
	Key string
	Err error
}

func (e *RuleError) Error() string { return e.Err.Error() }
func (e *RuleError) Unwrap() error { return e.Err }

// An Explanation says how httpx came to its response. See [Hooks].
type Explanation struct {
	Site       int    // An index of Config.Sites, or NoSite.
	Path       string // The decoded path in the URL.
	File       string // What was last opened, or refused, on disk. It is empty if the request did not get that far.
	LeadsTo    string // Where File really is, if a symbolic link leads elsewhere.
	Refusal    error  // Why the path could not be had, or nil.
	ClientRate int64  // That of a rule, or zero.
	Rules      []CoveringRule

	Writing *Writing // It is nil if writing methods do not reach the path.
}

// NoSite stands for the top level of an httpx.Config.
const NoSite = -1

// A CoveringRule is a rule whose prefix and pattern cover a request's path, or another name of its file.
type CoveringRule struct {
	Site, Index int    // It is Config.Sites[Site].Rules[Index], or with NoSite, Config.Rules[Index].
	Path        string // The name that it covers.
	OtherAgent  bool   // It does not apply, since it is for other user agents.
	Refuses     bool   // Its Admits refuses the client.

	// These say that its lists of users keep the request's user, or a stranger, from reading and from adding files.
	RefusesRead, RefusesWrite bool
}
