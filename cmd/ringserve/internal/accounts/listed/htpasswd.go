package listed

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/tg123/go-htpasswd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/password"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/store"
)

// MaxFile is the size of the largest htpasswd file that is read.
const MaxFile = 4 << 20

// The patterns refuse a hash that is cut short, which the parsers would take, and bound the cost of a
// guess: bcrypt's to the 17 that htpasswd allows, and SHA-crypt's to under ten million rounds.
var (
	bcryptHash  = regexp.MustCompile(`^\$2[aby]\$(0[4-9]|1[0-7])\$[./A-Za-z0-9]{53}$`)
	otherHashes = map[*regexp.Regexp]htpasswd.PasswdParser{
		regexp.MustCompile(`^\$(apr1|1)\$[^$]{1,8}\$[./A-Za-z0-9]{22}$`):                    htpasswd.AcceptMd5,
		regexp.MustCompile(`^\$5\$(rounds=[1-9]\d{3,6}\$)?[^$=]{1,16}\$[./A-Za-z0-9]{43}$`): htpasswd.AcceptCryptSha,
		regexp.MustCompile(`^\$6\$(rounds=[1-9]\d{3,6}\$)?[^$=]{1,16}\$[./A-Za-z0-9]{86}$`): htpasswd.AcceptCryptSha,
		regexp.MustCompile(`^\{SHA\}[+/A-Za-z0-9]{27}=$`):                                   htpasswd.AcceptSha,
	}
)

// AddFile adds the users of an htpasswd file. An error never quotes a line, which may hold a password.
func (u *Users) AddFile(path string, content []byte) error {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(content))
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		origin := fmt.Sprintf("%s:%d", path, i+1)
		if err := u.addLine(strings.TrimSpace(line), origin); err != nil {
			return fmt.Errorf("%s: %w", origin, err)
		}
	}
	return nil
}

func (u *Users) addLine(line, origin string) error {
	if line == "" || strings.HasPrefix(line, "#") {
		return nil
	}
	fields := strings.Split(line, ":") // A third field is a comment.
	if len(fields) < 2 {
		return errors.New("write NAME:HASH, as htpasswd -B does")
	}
	name, err := store.Name(strings.TrimSpace(fields[0]))
	if err != nil {
		return err
	}
	hash := strings.TrimSpace(fields[1])
	matches := matcherFor(hash)
	if matches == nil {
		return fmt.Errorf("the password of %s is not a whole hash of bcrypt, MD5, SHA-1, SHA-256 or SHA-512; set it again with htpasswd -B", name)
	}
	return u.add(name, hash, origin, matches)
}

// matcherFor returns nil for a hash that is not supported.
func matcherFor(hash string) matcher {
	if bcryptHash.MatchString(hash) {
		return func(guess string) bool { return password.Matches(hash, guess) }
	}
	for pattern, parse := range otherHashes {
		if !pattern.MatchString(hash) {
			continue
		}
		if parsed, err := parse(hash); err == nil && parsed != nil {
			return parsed.MatchesPassword
		}
	}
	return nil
}
