package commands

import (
	"strings"
	"testing"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/serving"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/sign"
)

// parse parses a command line. The file that --config names holds config.
func parse(t *testing.T, config string, args ...string) *cli.Invocation {
	t.Helper()
	invocation, err := cli.Parse(new(All), args, []byte(config))
	if err != nil {
		t.Fatalf("%q: %v", args, err)
	}
	return invocation
}

// expectWarning requires one warning that holds want, or none if want is empty.
func expectWarning(t *testing.T, warnings []string, want string) {
	t.Helper()
	if want == "" && len(warnings) > 0 || want != "" && (len(warnings) != 1 || !strings.Contains(warnings[0], want)) {
		t.Errorf("the warnings are %q, want %q", warnings, want)
	}
}

func TestAGuardThatIsLostGetsAWarning(t *testing.T) {
	for _, test := range []struct{ config, variable, flags, want string }{
		{config: "allow = []", want: "c.toml:1: allow: it is empty"},
		{config: "quiet = true\nauth = []", want: "c.toml:2: auth: it is empty"},
		{config: "user = []", want: "user: it is empty"},
		{config: "allow = []", flags: "--allow ::1"},
		{variable: "RINGSERVE_AUTH=", want: "RINGSERVE_AUTH is empty"},
		{variable: "RINGSERVE_PROTECT=", want: "RINGSERVE_PROTECT is empty"},
		{variable: "RINGSERVE_PROTECT=", config: "protect = '/a'"},
		{variable: "RINGSERVE_RATE="},

		{config: "protect = ['/a', '/b']", flags: "--protect /a", want: "c.toml:1: protect: a flag or a variable replaces this whole list, so /b is left out"},
		{config: "deny-country = 'de'", variable: "RINGSERVE_DENY_COUNTRY=fr", want: "so DE is left out"},
		{variable: "RINGSERVE_DENY=10.0.0.0/8", flags: "--deny ::1", want: "--deny replaces the whole list in RINGSERVE_DENY, so 10.0.0.0/8 is left out"},
		{config: "protect = '/a'", flags: "--protect /b,/a"},
		{config: "allow = '10.0.0.0/8'", flags: "--allow ::1"},
		{flags: "--config other.toml", want: "--config is given 2 times"},

		{config: "[groups]\nstaff = ['ada']\ndeny = ['192.0.2.7']", want: "c.toml:3: groups.deny: under [groups], this is a group"},
		{config: "[groups]\nALLOW_COUNTRY = ['DE']", want: "c.toml:2: groups.allow-country: "},
		{config: "[groups]\nuser = ['ada']\n[[rule]]\nprefix = '/'\nread = '@user'"},
	} {
		t.Run("", func(t *testing.T) {
			if name, value, found := strings.Cut(test.variable, "="); found {
				t.Setenv(name, value)
			}
			expectWarning(t, parse(t, test.config, strings.Fields(". --config c.toml "+test.flags)...).Warnings, test.want)
		})
	}
}

func prepare(t *testing.T, invocation *cli.Invocation) *serving.Service {
	t.Helper()
	service, err := invocation.Command().(serving.Command).Prepare(invocation)
	if err != nil {
		t.Fatal(err)
	}
	return service
}

func TestASocketServerWarnsOfVariablesThatItIgnores(t *testing.T) {
	for name, want := range map[string]string{
		"RINGSERVE_ALOW":   "did you mean RINGSERVE_ALLOW?",
		"RINGSERVE_CONFIG": "RINGSERVE_CONFIG is ignored, because ringserve socket has no such flag",
		"RINGSERVE_ALLOW":  "",
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(name, "::1")
			expectWarning(t, prepare(t, parse(t, "", "socket", "echo")).Warnings, want)
		})
	}
}

func TestSignIgnoresTheServersUploadVariable(t *testing.T) {
	args := []string{"sign", "/a", "--secret-file=secret"}
	for value, want := range map[string]bool{"/incoming": false, "true": true} {
		t.Setenv("RINGSERVE_UPLOAD", value)
		if got := parse(t, "", args...).Command().(*sign.Command).Upload; got != want {
			t.Errorf("with %s, --upload is %v", value, got)
		}
	}
	t.Setenv("RINGSERVE_UPLOAD", "perhaps")
	if _, err := cli.Parse(new(All), args, nil); err == nil {
		t.Error("a value that suits neither command is accepted")
	}
}

func TestTimesAreNotMisread(t *testing.T) {
	for flag, want := range map[string]string{
		"--ban-time=1.5d":         "ban-time = '36h0m0s'",
		"--client-quota=1GiB/h":   "client-quota = '1GiB/1h0m0s'",
		"--client-quota=1GiB/.5h": "client-quota = '1GiB/30m0s'",
	} {
		if got := parse(t, "", flag).Effective(); !strings.Contains(got, want) {
			t.Errorf("%s does not give %s:\n%s", flag, want, got)
		}
	}
	if _, err := cli.Parse(new(All), []string{"--ban-time=12h1d"}, nil); err == nil {
		t.Error("days after another unit are accepted")
	}
}
