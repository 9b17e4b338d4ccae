package testenv

import (
	"flag"
	"runtime"
	"strconv"
)

// RunAtOnce is for TestMain. It lets n tests run at once, unless -parallel is given, since tests of a server mostly wait.
// It also raises GOMAXPROCS, as the command does: a loop that waits in the kernel keeps its P until the runtime takes it back.
func RunAtOnce(n int) {
	_ = flag.Set("test.parallel", strconv.Itoa(n))
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), 16))
}
