package sandbox

import "github.com/landlock-lsm/go-landlock/landlock"

// ResolverFiles returns the files by which a name is looked up.
func ResolverFiles() []string {
	return []string{"/etc/hosts", "/etc/resolv.conf", "/etc/nsswitch.conf"}
}

// DNS allows looking names up.
func DNS() []landlock.Rule {
	return []landlock.Rule{
		landlock.ConnectTCP(53), landlock.ConnectSendUDP(53), landlock.BindUDP(0), landlock.ROFiles(ResolverFiles()...).IgnoreIfMissing(),
	}
}
