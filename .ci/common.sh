# Sourced by every script here. It moves to the top of the repository.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Tools and kernels that outlast a run.
cache=${RINGSERVE_CI_CACHE:-${XDG_CACHE_HOME:-${HOME:-/root}/.cache}/ringserve-ci}
lint_version=v2.12.2
linter=$cache/golangci-lint-$lint_version/golangci-lint
export PATH=$PATH:/usr/local/go/bin:/usr/sbin:/sbin

# One set of flags lets every part share compiled packages. Only .ci/race uses cgo.
export CGO_ENABLED=0 GOFLAGS="${GOFLAGS:-} -trimpath"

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
