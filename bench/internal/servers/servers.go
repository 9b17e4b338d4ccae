// Package servers describes the servers that are compared: where to find each, and how to start it
// with its best settings for a kind of work.
package servers

import (
	"context"
	"fmt"
	"net/netip"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ringserve/ringserve/bench/internal/floor"
)

// A Kind of work decides a peer's settings, and who can take part.
type Kind int

// The kinds of work.
const (
	OneSmall  Kind = iota // One small cached file.
	ManySmall             // Many small cached files.
	Medium                // Many cached files that are neither small nor large.
	Large                 // Large cached files.
	Cold                  // Large files on the disk.
	Echo                  // An echo protocol, without HTTP.
	Upload                // Large files that clients store.
)

// A Job is what a server is started for.
type Job struct {
	Kind        Kind
	Addr        netip.AddrPort
	Root        string // Small files are under /small/.
	Dir         string // The server's own writable folder.
	CPUs        int
	Connections int
	Descriptors int
	TLS         bool   // The server speaks TLS, with the file that Certificate names.
	HTTP2       bool   // Clients speak HTTP/2 over that TLS, though the probe keeps to HTTP/1.1.
	Close       bool   // Clients make a connection for each request.
	Ranges      bool   // Clients ask for short ranges, so reading ahead is a waste.
	AllSmall    bool   // The files are small, though they are not under /small/.
	Buffer      int64  // The memory that a peer can spare for each download; zero if little.
	Path        string // Path and Size describe the workload's first file.
	Size        int64
	Total       int64 // The bytes that an Upload stores in all.
}

// ConfigFile is where a Setup's Config must be written.
func (j Job) ConfigFile() string { return filepath.Join(j.Dir, "server.conf") }

// A Setup starts a server.
type Setup struct {
	Command []string `json:"command"`
	Env     []string `json:"env,omitempty"`
	Config  string   `json:"config,omitempty"`
}

// A Server is one of the servers that are compared.
type Server struct {
	Name    string
	Program string   // Empty if it is not installed.
	Flags   []string // Further flags, which only ringserve takes.
	kinds   []Kind
	noTLS   bool
	version string // The flag that prints its version.
	setup   func(Server, Job) Setup
}

// All returns every server, given the programs of ringserve and of the lab.
func All(ringserve, lab string) []Server {
	files := []Kind{OneSmall, ManySmall, Medium, Large, Cold}
	everything := append([]Kind{Echo}, files...)
	uploads := []Kind{Upload}
	return []Server{
		{Name: "uring", Program: ringserve, kinds: slices.Concat(everything, uploads), version: "--version", setup: ringserveSetup("--engine", "uring")},
		{Name: "epoll", Program: ringserve, kinds: slices.Concat(everything, uploads), version: "--version", setup: ringserveSetup("--engine", "epoll")},
		{Name: "nginx", Program: find("nginx"), kinds: slices.Concat(files, uploads), version: "-v", setup: nginx(false)},
		{Name: "nginx-threads", Program: find("nginx"), kinds: []Kind{Cold}, version: "-v", setup: nginx(true)},
		{Name: SyncedPeer, Program: find("nginx"), kinds: uploads, version: "-v", setup: nginx(false)},
		{Name: "lighttpd", Program: find("lighttpd"), kinds: files, version: "-v", setup: lighttpd},
		{Name: "h2o", Program: find("h2o"), kinds: files, version: "--version", setup: h2o},
		{Name: "caddy", Program: find("caddy"), kinds: files, version: "version", setup: caddy},
		{Name: "go", Program: lab, kinds: everything, version: "--version", setup: standardLibrary},
		{Name: "floor", Program: lab, kinds: []Kind{OneSmall, Echo}, noTLS: true, version: "--version", setup: floorSetup},
		{Name: DiskLimit, Program: find("dd"), kinds: uploads, version: "--version", setup: dd},
	}
}

// Ringserve returns a ringserve whose Flags alone choose its engine.
func Ringserve(name, program string) Server {
	return Server{Name: name, Program: program, kinds: All("", "")[0].kinds, version: "--version", setup: ringserveSetup()}
}

func find(program string) string {
	for _, dir := range []string{"", "/usr/local/sbin/", "/usr/sbin/", "/sbin/"} {
		if path, err := exec.LookPath(dir + program); err == nil {
			return path
		}
	}
	return ""
}

// IsRingserve reports whether the server is one of ringserve's engines.
func IsRingserve(name string) bool { return name == "uring" || name == "epoll" }

// Does reports whether the server takes part in a kind of work, with or without TLS.
func (s Server) Does(kind Kind, overTLS bool) bool {
	return slices.Contains(s.kinds, kind) && (!overTLS || !s.noTLS)
}

// Setup returns how to start the server for a job.
func (s Server) Setup(j Job) Setup { return s.setup(s, j) }

// Version returns what the program says that it is.
func (s Server) Version(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	out, err := exec.CommandContext(ctx, s.Program, s.version).CombinedOutput()
	if err != nil {
		return "unknown: " + err.Error()
	}
	line, _, _ := strings.Cut(string(out), "\n")
	return line
}

func ringserveSetup(engine ...string) func(Server, Job) Setup {
	return func(s Server, j Job) Setup {
		common := slices.Concat(engine, []string{"--listen", j.Addr.String()}, s.Flags)
		if j.TLS {
			common[len(engine)] = "--listen-tls"
			common = append(common, "--tls-cert", j.Certificate())
		}
		if j.Kind == Upload {
			common = append(common, "--upload", UploadPrefix, "--open-upload")
		}
		if j.Kind == Echo {
			return Setup{Command: slices.Concat([]string{s.Program, "socket", "echo"}, common)}
		}
		return Setup{Command: slices.Concat([]string{s.Program, "-q"}, common, []string{j.Root})}
	}
}

func standardLibrary(s Server, j Job) Setup {
	if j.Kind == Echo {
		return Setup{Command: []string{s.Program, "go-server", "--echo", j.Addr.String()}}
	}
	command := []string{s.Program, "go-server", j.Addr.String(), j.Root}
	if j.TLS {
		command = append(command, "--certificate", j.Certificate())
	}
	return Setup{Command: command, Env: gcEnv(j)}
}

// gcEnv returns the environment that lets a peer written in Go trade memory for speed, unless memory
// is short.
func gcEnv(j Job) []string {
	if j.Kind == Cold {
		return nil
	}
	return []string{"GOGC=400"}
}

func floorSetup(s Server, j Job) Setup {
	command := []string{s.Program, "floor", j.Addr.String(), j.Path, fmt.Sprint(j.Size)}
	if j.Kind == Echo {
		command = append(command, "--echo")
	}
	if j.Close {
		command = append(command, "--close")
	}
	if !floor.RingWorks() {
		command = append(command, "--epoll")
	}
	return Setup{Command: command}
}
