package ring

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ringserve/ringserve/internal/testenv"
)

// includes is the start of the C source. Its argument is "linux" or "liburing".
const includes = `
#include <stddef.h>
#include <linux/futex.h>
#include <%[1]s/io_uring.h>
#if __has_include(<%[1]s/io_uring/query.h>)
#include <%[1]s/io_uring/query.h>
#endif
#if __has_include(<%[1]s/io_uring/bpf_filter.h>)
#include <%[1]s/io_uring/bpf_filter.h>
#endif
`

// A header is the kernel's interface as the C compiler sees it.
type header struct {
	t       *testing.T
	folder  string
	source  string // The includes, and the assertions so far.
	text    string // The includes, expanded, with their macros.
	checked int
	absent  []string
}

func (h *header) compile(args ...string) string {
	h.t.Helper()
	command := exec.Command(testenv.Program(h.t, "gcc"), append(args, "-I", h.folder, "-xc", "-")...)
	command.Stdin = strings.NewReader(h.source)
	output, err := command.CombinedOutput()
	if err != nil {
		h.t.Fatalf("gcc: %v\n%s", err, output)
	}
	return string(output)
}

func (h *header) assert(format string, args ...any) {
	h.source += fmt.Sprintf("_Static_assert(%[1]s, \"%[1]s\");\n", fmt.Sprintf(format, args...))
	h.checked++
}

var identifier = regexp.MustCompile(`\w+`)

// has reports whether word is among words, and otherwise notes that the header lacks what.
func (h *header) has(words []string, word, what string) bool {
	found := slices.Contains(words, word)
	if !found {
		h.absent = append(h.absent, what)
	}
	return found
}

func (h *header) assertLayout(ours reflect.Type, name string, members []string) {
	_, body, found := strings.Cut(h.text, "struct "+name+" {")
	if !found {
		h.absent = append(h.absent, name)
		return
	}
	body, _, _ = strings.Cut(body, "\n};")
	relation := "=="
	if ours == reflect.TypeFor[Capabilities]() {
		relation = ">=" // The structure grows, and a query states its size.
	}
	h.assert("sizeof(struct %s) %s %d", name, relation, ours.Size())

	fields := slices.DeleteFunc(slices.Collect(ours.Fields()), func(f reflect.StructField) bool { return f.Name == "_" })
	equal(h.t, "number of fields of "+name, len(fields), len(members))
	for i, member := range members {
		if outer, _, _ := strings.Cut(member, "."); h.has(identifier.FindAllString(body, -1), outer, name+"."+member) {
			h.assert("offsetof(struct %s, %s) == %d", name, member, fields[i].Offset)
			h.assert("sizeof(((struct %s *)0)->%s) == %d", name, member, fields[i].Type.Size())
		}
	}
}

// TestHeader compares with the installed header, or with that under the include folder in
// RING_HEADERS. A name that only an older header lacks is no error.
func TestHeader(t *testing.T) {
	testenv.Long(t, "runs the C compiler")
	given := os.Getenv("RING_HEADERS")
	h, owner := &header{t: t, folder: "/usr/include"}, "linux"
	if given != "" {
		h.folder = given
		if _, err := os.Stat(given + "/linux/io_uring.h"); err != nil {
			owner = "liburing"
		}
	}
	if _, err := os.Stat(h.folder + "/" + owner + "/io_uring.h"); err != nil {
		if given != "" {
			t.Fatalf("RING_HEADERS has neither linux/io_uring.h nor liburing/io_uring.h: %v", err)
		}
		testenv.Missing(t, "needs the kernel's headers: %v", err)
	}
	h.source = fmt.Sprintf(includes, owner)
	h.text = h.compile("-E", "-dD", "-P")

	words := identifier.FindAllString(h.text, -1)
	constants := maps.Clone(headerConstants)
	for op, name := range opcodeNames {
		constants["IORING_OP_"+name] = op
	}
	for _, name := range slices.Sorted(maps.Keys(constants)) {
		if h.has(words, name, name) {
			h.assert("%s == %du", name, constants[name])
		}
	}
	for _, s := range headerStructs {
		h.assertLayout(reflect.TypeOf(s.ours), s.name, strings.Fields(s.members))
	}
	h.compile("-fsyntax-only")
	t.Logf("%d values agree; the header lacks %d names: %v", h.checked, len(h.absent), h.absent)

	// An upgrade of the system must not break the tests, so only a given header can be too new.
	report := t.Logf
	if given != "" {
		report = t.Errorf
	}
	families := regexp.MustCompile(`\bIORING_(OP|SETUP|FEAT|REGISTER|UNREGISTER)_\w+`)
	notOperations := regexp.MustCompile(`_(LAST|FILES_SKIP|SRC_REGISTERED)$`)
	for _, name := range families.FindAllString(h.text, -1) {
		if constants[name] == nil && !notOperations.MatchString(name) {
			report("the package lacks %s", name)
		}
	}
}
