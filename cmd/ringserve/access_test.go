package main

import "testing"

func TestUploadsCannotAddToTheDatabase(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	p := f.ringserve("--upload=/up", "--open-upload", "--min-free=0", "--accounts", f.path("root/up/users.db")).serve()
	for _, suffix := range []string{"", "-journal", "-wal", "-shm"} {
		p.put("/up/users.db"+suffix, "new", 403)
	}
	p.put("/up/users.db-other", "new", 201)
}
