package commands

import "github.com/ringserve/ringserve/cmd/ringserve/internal/cli"

// Guide implements cli.Guided.
func (*All) Guide(path string) cli.Guide { return guides[path] }

const (
	signals = `SIGTERM or Ctrl-C lets transfers finish, and a second one quits at once. SIGHUP
reloads and reopens the logs. SIGUSR2 upgrades the binary.`

	takesServerFlags = "It also takes every flag of the server, which ringserve --help lists."
)

// guides has an entry for each command. Its lines fit a terminal of 80 columns.
var guides = map[string]cli.Guide{
	"serve": {
		Examples: []cli.Example{
			{Purpose: "Serve the current folder to this machine, at http://127.0.0.1:8080/.", Line: "ringserve"},
			{Purpose: "Share a folder with other machines.", Line: "ringserve --listen :8080 files"},
			{Purpose: "Share one file.", Line: "ringserve --listen :8080 big.iso"},
			{Purpose: "Ask for a password.", Line: "ringserve --auth 'ada:choose a password' files"},
			{Purpose: "Let anyone add files to files/incoming.", Line: "ringserve --upload /incoming --open-upload files"},
			{Purpose: "Serve HTTPS on port 443, with a certificate from Let's Encrypt.", Line: "ringserve --acme example.org files"},
			{Purpose: "Limit the bandwidth of the server, and of each client.", Line: "ringserve --rate 100MiB/s --client-rate 20MiB/s files"},
			{Purpose: "Take the settings from a file.", Line: "ringserve --config ringserve.toml"},
		},
		Notes: signals + "\n\n" + `Each flag is also a variable: --idle-timeout is RINGSERVE_IDLE_TIMEOUT, and ROOT
is RINGSERVE_ROOT. A flag overrides its variable, which overrides the --config
file. In a variable, separate repeated values with commas.
Write sizes as 64KiB or 10MB, rates as 20MiB/s, and times as 500ms, 1m or 7d.`,
	},
	"check": {
		Examples: []cli.Example{
			{Purpose: "Check a file before a reload.", Line: "ringserve check --config ringserve.toml"},
			{Purpose: "Print the settings that some flags give, as a configuration file.", Line: "ringserve check --no-listing --client-rate 20MiB/s files"},
		},
		Notes: takesServerFlags,
	},
	"explain": {
		Examples: []cli.Example{
			{Purpose: "See which file and rules a path leads to.", Line: "ringserve explain /private/a.iso --config ringserve.toml"},
			{Purpose: "Ask as a certain user, from a certain address.", Line: "ringserve explain /a --as ada --client 192.0.2.7 --config ringserve.toml"},
		},
		Notes: takesServerFlags,
	},
	"ctl": {
		Examples: []cli.Example{
			{Purpose: "Show the state of the packaged service.", Line: "ringserve ctl status"},
			{Purpose: "Show that of a server that was started with --control control.sock.", Line: "ringserve ctl status --control control.sock"},
			{Purpose: "Apply an edited configuration file.", Line: "ringserve ctl reload"},
		},
		Notes: `The server must run with --control. RINGSERVE_CONTROL can name the socket for
both.`,
	},
	"ctl status": {
		Examples: []cli.Example{
			{Purpose: "Show connections, limits, top clients and bans.", Line: "ringserve ctl status"},
			{Purpose: "Give the same to a script.", Line: "ringserve ctl status --json"},
		},
	},
	"ctl transfers": {
		Examples: []cli.Example{
			{Purpose: "List the transfers, with the ids that kick takes.", Line: "ringserve ctl transfers"},
		},
	},
	"ctl kick": {
		Examples: []cli.Example{
			{Purpose: "Cut one transfer.", Line: "ringserve ctl kick 1-42"},
			{Purpose: "Cut all of a client's connections.", Line: "ringserve ctl kick 192.0.2.7"},
		},
	},
	"ctl ban": {
		Examples: []cli.Example{
			{Purpose: "Ban a client for the server's --ban-time.", Line: "ringserve ctl ban 192.0.2.7"},
			{Purpose: "Ban a network for a day.", Line: "ringserve ctl ban 192.0.2.0/24 24h"},
		},
	},
	"ctl unban": {
		Examples: []cli.Example{
			{Purpose: "End every ban within a network.", Line: "ringserve ctl unban 192.0.2.0/24"},
		},
	},
	"ctl set": {
		Examples: []cli.Example{
			{Purpose: "Set two limits.", Line: "ringserve ctl set rate=40MiB/s slots=100"},
			{Purpose: "Lift one.", Line: "ringserve ctl set rate=none"},
		},
	},
	"ctl reload": {
		Examples: []cli.Example{
			{Purpose: "Read the configuration and certificates again, and reopen the logs.", Line: "ringserve ctl reload"},
		},
	},
	"ctl upgrade": {
		Examples: []cli.Example{
			{Purpose: "Change to the binary that is now on disk. No download is cut.", Line: "ringserve ctl upgrade"},
		},
	},
	"ctl profile": {
		Examples: []cli.Example{
			{Purpose: "Watch the CPU for half a minute, and save cpu.pprof.", Line: "ringserve ctl profile --duration 30s"},
			{Purpose: "Save a profile of the memory in use.", Line: "ringserve ctl profile heap"},
		},
	},
	"user": {
		Examples: []cli.Example{
			{Purpose: "Add a user to a SQLite file, which is made if it is missing.", Line: "ringserve user add ada --accounts users.db"},
			{Purpose: "List the users of a server's configuration.", Line: "ringserve user list --config ringserve.toml"},
		},
		Notes: `A server admits these users if it has the same --accounts, and --protect names
the paths that need them.`,
	},
	"user add": {
		Examples: []cli.Example{
			{Purpose: "Add ada, and type her password.", Line: "ringserve user add ada --accounts users.db"},
		},
	},
	"user list": {
		Examples: []cli.Example{
			{Purpose: "List the users in a SQLite file.", Line: "ringserve user list --accounts users.db"},
		},
	},
	"user passwd": {
		Examples: []cli.Example{
			{Purpose: "Change ada's password.", Line: "ringserve user passwd ada --accounts users.db"},
		},
	},
	"user remove": {
		Examples: []cli.Example{
			{Purpose: "Remove ada.", Line: "ringserve user remove ada --accounts users.db"},
		},
	},
	"sign": {
		Examples: []cli.Example{
			{Purpose: "Link to a file, for a week.", Line: "ringserve sign '/private/a b.iso' --secret-file secret --expires 7d"},
			{Purpose: "Link to a folder and all beneath it.", Line: "ringserve sign /private/photos/ --recursive --secret-file secret"},
			{Purpose: "Link to a folder's archive, with the secret that the server uses.", Line: "ringserve sign '/private/photos/?tar' --config ringserve.toml"},
			{Purpose: "Let someone upload one file.", Line: "ringserve sign /incoming/report.pdf --upload --secret-file secret"},
			{Purpose: "Print a whole URL.", Line: "ringserve sign /a.iso --base-url https://example.org --secret-file secret"},
		},
		Notes: `The server needs the same --secret-file. To make one:
  (umask 077; head -c 32 /dev/urandom | base64 > secret)`,
	},
	"probe": {
		Examples: []cli.Example{
			{Purpose: "See whether io_uring works here, and how to turn on what is off.", Line: "ringserve probe"},
			{Purpose: "Give the same to a script.", Line: "ringserve probe --json"},
		},
	},
	"socket": {
		Examples: []cli.Example{
			{Purpose: "Send back whatever a client sends.", Line: "ringserve socket echo --port 7007"},
			{Purpose: "Pass connections to another server, at a limited rate for each client.", Line: "ringserve socket relay 127.0.0.1:9000 --listen :9001 --client-rate 1MiB/s"},
		},
		Notes: signals,
	},
}
