package host

import (
	"testing"
	"testing/fstest"
)

func TestGroupLimit(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		want  int64
	}{
		"none": {nil, 1000},
		"v2, set on a parent": {map[string]string{
			"proc/self/cgroup": "0::/a/b\n", "sys/fs/cgroup/a/b/memory.max": "max\n", "sys/fs/cgroup/a/memory.max": "300\n",
		}, 300},
		"v2, soft": {map[string]string{"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.high": "200\n"}, 200},
		"v1, in a container": {map[string]string{
			"proc/self/cgroup": "5:cpu:/x\n4:memory:/docker/1\n0::/\n", "sys/fs/cgroup/memory/memory.limit_in_bytes": "128\n",
		}, 128},
		"v1, above the machine": {map[string]string{
			"proc/self/cgroup": "4:memory:/\n", "sys/fs/cgroup/memory/memory.limit_in_bytes": "9223372036854771712\n",
		}, 1000},
	} {
		root := fstest.MapFS{}
		for path, text := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := groupLimit(root, 1000); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
