package listed

import (
	"strings"
	"testing"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/store"
)

// Apache's htpasswd 2.4 made these hashes of samplePassword.
const (
	samplePassword = "pässword: 1"
	md5Hash        = "$apr1$JTmUz0Yj$iZzETIGdrGMr7/rSTFWZC/"
	sampleFile     = "\uFEFF# Our users\r\n\r\n" +
		"bcrypt:$2y$05$o1PvNUZGteekUD3FlEZEdeQ9V4zzRDfxCGevQln69Xb/Mvs5u2WnK\r\n" +
		"  MD5:" + md5Hash + ":a comment \r\n" +
		"sha256:$5$mV6wbP/FM1VoNdK.$Nl25nZ12P8aKcuQN3PaOYnSGsOyR4u9MsV1asbu5e4B\n" +
		"sha512:$6$1VH0s3ybm4/EoLpK$ErJdWFbNvoseaIXQY33MdrX1SjZf437GJNnvSNSb6sBJJKxXHLCvcsr6nGwmh3j7PEFyVniC9oDhfUL5wWJsr0\n" +
		"rounds:$6$rounds=1000$cGeJmL7QRGVvyi5N$TTl50VMZhO82W.oE9IljrNiyCDYKjEpvFS1uWgCwrVUzXm1S2dPKWBjhjsr3ISkXi/Fc3svIOT42YfZKUFuIx.\n" +
		"sha1:{SHA}kPD7W6rOK8KdpmALffwOKqVgraA="
)

func TestEachKindOfHash(t *testing.T) {
	var users Users
	if err := users.AddFile("users", []byte(sampleFile)); err != nil {
		t.Fatal(err)
	}
	if err := users.AddPassword("flag", samplePassword); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"bcrypt", "md5", "sha256", "sha512", "rounds", "sha1", "flag"} {
		hash, _ := users.PasswordHash(name)
		if !users.Matches(hash, samplePassword) || users.Matches(hash, samplePassword+"2") || users.Matches(hash, hash) {
			t.Errorf("%s does not take exactly its password", name)
		}
	}
	if hash, _ := users.PasswordHash("unknown"); users.Matches(hash, samplePassword) {
		t.Error("an unknown name takes another user's password")
	}
}

func TestABadLineIsNamedAndNotQuoted(t *testing.T) {
	for line, want := range map[string]string{
		"lin:hunter22":                          "htpasswd -B",
		"lin:r0i8JXjaHLzG.":                     "htpasswd -B",
		"lin:" + md5Hash[:30]:                   "whole hash",
		"lin:":                                  "whole hash",
		"hunter22":                              "NAME:HASH",
		"lin hunter22:" + md5Hash:               "a name has",
		"ADA:" + md5Hash:                        "in users:1 already",
		"lin:$2y$31$" + strings.Repeat("a", 53): "whole hash",
		"lin:$y$j9T$abc$" + strings.Repeat("a", 43): "whole hash",
	} {
		err := new(Users).AddFile("users", []byte("ada:"+md5Hash+"\r\n\r\n"+line))
		if err == nil || !strings.HasPrefix(err.Error(), "users:3: ") || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter22") {
			t.Errorf("%q gives %v, want %q", line, err, want)
		}
	}
}

func TestSessionsExpireAndAreBounded(t *testing.T) {
	var s sessions
	expect := func(token, want string) {
		t.Helper()
		if got, _ := s.SessionUser(token); got != want {
			t.Errorf("the session is of %q, want %q", got, want)
		}
	}
	expired, _ := s.StartSession("lin", "", time.Now().Add(-time.Second))
	expect(expired, "")
	var tokens []string
	for range store.MaxSessions + 1 {
		token, _ := s.StartSession("ada", "", time.Now().Add(time.Hour))
		tokens = append(tokens, token)
	}
	expect(tokens[0], "")
	expect(tokens[1], "ada")
}
