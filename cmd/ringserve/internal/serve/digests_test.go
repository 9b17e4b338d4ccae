package serve

import "testing"

// systemd joins the folders with colons if a drop-in adds a CacheDirectory=.
func TestDigestsGoToTheFirstCacheFolder(t *testing.T) {
	t.Setenv("CACHE_DIRECTORY", "/var/cache/ringserve:/var/cache/cgit")
	if got := defaultDigestFile(); got != "/var/cache/ringserve/digests" {
		t.Errorf("the default is %s", got)
	}
}
