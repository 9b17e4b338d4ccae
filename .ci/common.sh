# Sourced by every script here. It moves to the top of the repository.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Tools and kernels that outlast a run.
cache=${RINGSERVE_CI_CACHE:-${XDG_CACHE_HOME:-${HOME:-/root}/.cache}/ringserve-ci}
lint_version=v2.12.2
linter=$cache/golangci-lint-$lint_version/golangci-lint
export PATH=$PATH:/usr/local/go/bin:/usr/sbin:/sbin
export NODE_PATH=$cache/node/node_modules # .ci/install puts tus-js-client there.

# One set of flags lets every part share compiled packages. Only .ci/race uses cgo.
# The compiler and the linker collect garbage less often, which the build cache does not notice.
export CGO_ENABLED=0 GOFLAGS="${GOFLAGS:-} -trimpath '-toolexec=env GOGC=400 GOMEMLIMIT=2GiB'"

# A build that shares no packages with the others leaves out debugging information, and compiles faster.
no_dwarf=-gcflags=all=-dwarf=false

# Linux would distrust the emulated TSC, and read a slow timer device for each clock_gettime.
# Mitigations, and zeroing each allocation, only cost time in a test machine.
guest_options="console=ttyS0 panic=-1 tsc=reliable mitigations=off init_on_alloc=0"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

die() {
	echo "$0: $*" >&2
	exit 1
}

# kernel_folder VERSION says where .ci/install unpacks a kernel. Debian's generic
# kernels have 9p, and its cloud kernels are smaller.
kernel_folder() {
	case $1 in
	6.1) echo "$cache/linux-$1" ;;
	*) echo "$cache/linux-$1-generic" ;;
	esac
}

# build_tests FILE PACKAGE links a package's tests. Only .ci/lint runs go vet's checks.
build_tests() { go test -c -vet=off -ldflags=-w -o "$@"; }
