package cli

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/pelletier/go-toml/v2"
)

// Effective returns the settings in force, formatted as a configuration file.
func (in *Invocation) Effective() string { return in.print(isKey) }

// Identity is the same for two invocations that differ only in their live flags.
func (in *Invocation) Identity() string {
	return in.print(func(flag *kong.Flag) bool { return isKey(flag) && !flag.Tag.Has("live") })
}

func (in *Invocation) print(wanted func(*kong.Flag) bool) string {
	var out strings.Builder
	for _, argument := range in.ctx.Selected().Positional {
		printValue(&out, argument)
	}
	printFlags := func(header string, flags []*kong.Flag) {
		out.WriteString(header)
		for _, flag := range flags {
			if wanted(flag) {
				printValue(&out, flag.Value)
			}
		}
	}
	printFlags("", in.ctx.Flags())
	in.printGroups(&out)
	for _, rule := range in.Rules {
		printFlags("\n[[rule]]\n", rule.flags)
	}
	for _, site := range in.Sites {
		printFlags("\n[[site]]\n", site.flags)
		for _, rule := range site.Rules {
			printFlags("\n[[site.rule]]\n", rule.flags)
		}
	}
	return out.String()
}

func printValue(out *strings.Builder, v *kong.Value) {
	if v.Target.Kind() == reflect.Pointer && v.Target.IsNil() {
		return
	}
	if v.Tag.Has("keepempty") && !v.Target.IsNil() && v.Target.Len() == 0 {
		fmt.Fprintf(out, "%s = []\n", v.Name)
	}
	if target := v.Target; target.IsZero() && !v.HasDefault && (!v.IsBool() || v.Tag.Has("omitempty")) || target.Kind() == reflect.Slice && target.Len() == 0 {
		if v.Tag.Has("unset") {
			fmt.Fprintf(out, "# %s: %s\n", v.Name, v.Tag.Get("unset"))
		}
		return
	}
	line, _ := toml.Marshal(map[string]any{v.Name: plain(reflect.Indirect(v.Target))}) // Marshal cannot fail for what plain returns.
	out.Write(line)
}

// plain converts a value to a TOML value that its flag would accept.
func plain(value reflect.Value) any {
	switch v := value.Interface().(type) {
	case bool, int:
		return v
	case Floor:
		return Size(max(v, 0)).exact()
	case Size:
		return v.exact()
	case Rate:
		return Size(v).exact() + "/s"
	case time.Duration:
		return v.String()
	}
	if value.Kind() != reflect.Slice {
		return fmt.Sprint(value.Interface())
	}
	var list []any
	for _, element := range value.Seq2() {
		list = append(list, plain(element))
	}
	return list
}

func (s Size) exact() string {
	if n, _ := sizes.parse(s.String()); n == int64(s) {
		return s.String()
	}
	return strconv.FormatInt(int64(s), 10) + "B"
}

// DescribeGroups returns on one line the flags that have a value, among those with one of these "group" tags.
func (in *Invocation) DescribeGroups(keys ...string) string {
	var flags []*kong.Flag
	for _, flag := range in.ctx.Flags() {
		if flag.Group != nil && slices.Contains(keys, flag.Group.Key) {
			flags = append(flags, flag)
		}
	}
	return joinSettings(flags)
}

// joinSettings prints the flags that have a value, separated by commas.
func joinSettings(flags []*kong.Flag) string {
	var out strings.Builder
	for _, flag := range flags {
		if !flag.Target.IsZero() {
			printValue(&out, flag.Value)
		}
	}
	return strings.ReplaceAll(strings.TrimSpace(out.String()), "\n", ", ")
}
