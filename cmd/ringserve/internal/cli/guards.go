package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/alecthomas/kong"
)

// warnOfLostGuards warns of a flag with the "guard" tag that restricts less than it seems to.
// Each case is valid, so none is refused.
func (in *Invocation) warnOfLostGuards() {
	for _, flag := range in.ctx.Flags() {
		if !flag.Tag.Has("guard") {
			continue
		}
		if flag.Target.Len() == 0 {
			in.warnOfEmptyValue(flag)
		} else if flag.Tag.Get("guard") == "each" {
			in.warnOfReplacedList(flag)
		}
		in.warnOfGroupNamedLike(flag)
	}
	in.warnOfUnreadFiles()
}

// warnOfEmptyValue is for a flag that is not set. An empty variable often comes from a script's own
// unset variable, and an empty list from removing the last entry.
func (in *Invocation) warnOfEmptyValue(flag *kong.Flag) {
	name := variableName(flag.Name)
	if _, isSet := os.LookupEnv(name); isSet {
		in.warnf("%s is empty, so it restricts nothing; give it a value, or unset it", name)
	}
	if in.file != nil && in.file.values[flag.Name] != nil {
		in.warnOfKey(flag.Name, "it is empty, so it restricts nothing; give it a value, or leave the key out")
	}
}

func (in *Invocation) warnOfReplacedList(flag *kong.Flag) {
	name := variableName(flag.Name)
	if lost := firstLeftOut(flag, commaList(os.Getenv(name))); lost != "" {
		in.warnf("--%s replaces the whole list in %s, so %s is left out", flag.Name, name, lost)
	}
	if in.file == nil || in.file.decoded[flag.Name] == nil || in.fromFile[flag.Name] {
		return
	}
	if lost := firstLeftOut(flag, in.file.decoded[flag.Name]); lost != "" {
		in.warnOfKey(flag.Name, "a flag or a variable replaces this whole list, so "+lost+" is left out")
	}
}

// firstLeftOut returns the first value in token that the flag's list lacks, or "".
func firstLeftOut(flag *kong.Flag, token any) string {
	given, _ := decodeValue(flag, token) // What does not decode was never in force.
	inForce := map[any]bool{}
	for _, element := range flag.Target.Seq2() {
		inForce[element.Interface()] = true
	}
	for _, element := range given.Seq2() {
		if !inForce[element.Interface()] {
			return OneLine(fmt.Errorf("%v", element.Interface()))
		}
	}
	return ""
}

// warnOfGroupNamedLike finds a key that was written below [groups]. TOML puts it in that table,
// and an address or a country's code is also a valid user's name.
func (in *Invocation) warnOfGroupNamedLike(flag *kong.Flag) {
	for group := range in.Groups {
		names := func(r *Rule) bool { return slices.Contains(r.Read, "@"+group) || slices.Contains(r.Write, "@"+group) }
		if normalKey(group) == flag.Name && !slices.ContainsFunc(in.AllRules(), names) {
			in.warnOfKey("groups."+flag.Name, "under [groups], this is a group of users; settings for the whole server go above the first table")
		}
	}
}

// warnOfUnreadFiles warns of a repeated --config, of which kong keeps the last.
func (in *Invocation) warnOfUnreadFiles() {
	count := 0
	for _, step := range in.ctx.Path {
		if step.Flag != nil && step.Flag.Name == "config" {
			count++
		}
	}
	if count > 1 {
		in.warnf("--config is given %d times, and only the last file is read", count)
	}
}

func (in *Invocation) warnOfKey(key, problem string) {
	in.warnf("%s", OneLine(in.file.Blame(key, errors.New(problem))))
}
