package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/pelletier/go-toml/v2"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/store"
	"github.com/ringserve/ringserve/internal/authz"
)

// Users is a rule's list of users, @groups, {user} and *, in lower case.
type Users []string

func (u *Users) Decode(ctx *kong.DecodeContext) error {
	return appendWords(ctx, u, func(word string) (string, error) {
		if word == authz.Owner || word == authz.Anyone {
			return word, nil
		}
		if _, err := store.Name(strings.TrimPrefix(word, "@")); err != nil {
			return "", fmt.Errorf("%.80q is not a user, an @group, {user} or *; %w", word, err)
		}
		return strings.ToLower(word), nil
	})
}

// readGroups removes the [groups] table from top, and sets in.Groups.
func (in *Invocation) readGroups(top *table) error {
	values, isTable := top.values["groups"].(map[string]any)
	if !isTable && top.values["groups"] != nil {
		return top.Blame("groups", errors.New(`begin them with [groups], and then write lines such as staff = ["ada", "lin"]`))
	}
	delete(top.values, "groups")
	in.Groups = map[string][]string{}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		name, err := store.Name(key)
		if _, taken := in.Groups[name]; taken {
			err = errors.New("it is there twice, in different spellings; keep one")
		}
		if err == nil {
			in.Groups[name], err = membersOf(values[key])
		}
		if err != nil {
			return top.Blame("groups."+normalKey(key), err)
		}
	}
	return nil
}

func membersOf(value any) ([]string, error) {
	list, isList := value.([]any)
	if !isList {
		return nil, errors.New(`write a group's users as ["ada", "lin"]; settings for the whole server go above the first table`)
	}
	members := []string{}
	for _, element := range list {
		text, _ := element.(string)
		name, err := store.Name(text)
		if err != nil {
			return nil, fmt.Errorf("%.80q is not a user's name in quotes, and a group holds nothing else; %w", fmt.Sprint(element), err)
		}
		members = append(members, name)
	}
	return members, nil
}

func (in *Invocation) printGroups(out *strings.Builder) {
	if len(in.Groups) > 0 {
		text, _ := toml.Marshal(in.Groups) // Marshal cannot fail for lists of strings.
		out.WriteString("\n[groups]\n" + string(text))
	}
}

func (r *Rule) expandGroups(groups map[string][]string) (err error) {
	r.readers, err = r.expand("read", &r.Read, groups)
	if err == nil {
		r.writers, err = r.expand("write", &r.Write, groups)
	}
	return err
}

// expand returns nil if the rule does not have the key. An empty list is not nil, and admits nobody.
func (r *Rule) expand(key string, list *Users, groups map[string][]string) ([]string, error) {
	if _, given := r.values[key]; !given {
		*list = nil
		return nil, nil
	}
	*list = append(Users{}, *list...)
	names := []string{}
	for _, word := range *list {
		group, isGroup := strings.CutPrefix(word, "@")
		members, known := groups[group]
		switch {
		case !isGroup:
			names = append(names, word)
		case known:
			names = append(names, members...)
		default:
			return nil, r.Blame(key, unknownGroup(group, groups))
		}
	}
	return names, nil
}

func unknownGroup(name string, groups map[string][]string) error {
	if meant := Nearest(name, maps.Keys(groups)); meant != "" {
		return fmt.Errorf("there is no group %s; did you mean @%s?", name, meant)
	}
	return fmt.Errorf(`there is no group %s; under [groups], add a line such as %[1]s = ["ada", "lin"]`, name)
}
