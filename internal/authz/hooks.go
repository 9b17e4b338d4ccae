package authz

// Hooks are the command's functions that httpx calls. Give them to an httpx.Config with private.Set.
// Each may be nil.
type Hooks struct {
	// ReceivePaths is called by the Config's Check.
	ReceivePaths func(ProtectedPaths)

	// Explain is called on a loop just before a response is sent. It is for a server that gets one request.
	Explain func(Explanation)

	// AnswerChallenge returns the body for a request's undecoded path if a certificate authority is
	// about to ask for it, or else nil. It is called on the loops, and must not block.
	AnswerChallenge func(path []byte) []byte
}
