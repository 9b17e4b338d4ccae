package authz

// Hooks are the command's functions and values that httpx uses. Give them to an httpx.Config with private.Set.
// Each may be zero.
type Hooks struct {
	// ReceivePaths is called by the Config's Check.
	ReceivePaths func(ProtectedPaths)

	// ReceiveUploadFolders is called by the Config's Check, with the real path of each upload folder that exists.
	ReceiveUploadFolders func([]string)

	// UploadsMayBeMissing lets a server start although an upload prefix has no folder.
	UploadsMayBeMissing bool

	// Unavailable is paths in the Config's Root, Mounts, SymlinksInto and Sites that are not opened, such as
	// a disk that is missing. Requests for them get 503, and so does an archive that would hold one.
	Unavailable []string

	// Trial says that the server is started only to test its Config, and must change no file.
	Trial bool

	// Explain is called on a loop just before a response is sent. It is for a server that gets one request.
	Explain func(Explanation)

	// RouteDescriptors is how many descriptors must be left for the routes.
	RouteDescriptors int

	// Chroot is the former path of "/", if the process has changed its root.
	Chroot string

	// Aliases holds, for a folder in SymlinksInto, further absolute paths by which links may name it.
	Aliases map[string][]string

	// AnswerChallenge returns the body for a request's undecoded path if a certificate authority is
	// about to ask for it, or else nil. It is called on the loops, and must not block.
	AnswerChallenge func(path []byte) []byte
}
