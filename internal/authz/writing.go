package authz

// Writing says who may write a path that an upload prefix holds.
type Writing struct {
	Prefix string
	Add    Writers // They may make it.
	Change Writers // They may replace, move or delete it.
}

// Writers are those who may write in one way. At most one of the first three fields is set.
type Writers struct {
	Strangers bool
	AllUsers  bool
	Users     []string
	Refusal   error // Why the others may not.
}
