package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestUploadsBesideTheDiskAndAnNginxWithoutDAV(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	cmd, tmp := lab(t, "--workloads=upload-crowd", "--servers=epoll,nginx,dd", "--quick", "--rounds=1", "--ringserve", ringserve(t), "--out", out)
	cmd.Env = append(cmd.Env, pathWith(script(t, "nginx", "echo configure arguments: --with-threads")))
	text, err := cmd.CombinedOutput()
	if strings.Contains(string(text), "cannot be dropped from memory") {
		t.Skip("the temporary folder is not on a disk")
	}
	if err != nil || !strings.Contains(string(text), "was built without --with-http_dav_module") {
		t.Fatalf("%v\n%s", err, text)
	}
	checkClean(t, tmp)
	var results struct {
		Verdicts []struct{ A, B string }
		Sections []section
	}
	saved, _ := os.ReadFile(filepath.Join(out, "results.json"))
	if err := json.Unmarshal(saved, &results); err != nil {
		t.Fatal(err)
	}
	if v := results.Verdicts; len(v) != 2 || v[0].A != "epoll" || v[0].B != "dd" {
		t.Fatalf("the verdicts are %+v\n%s", v, text)
	}
	if e := results.Sections[0].Entries[0]; len(e.Errors) > 0 || e.Rounds[0]["jain"] == 0 || e.Rounds[0]["peak-rss-MiB"] == 0 {
		t.Errorf("%+v", e)
	}
}
