// Package mariadbtest runs a real MariaDB for a test.
package mariadbtest

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/ringserve/ringserve/internal/testenv"
)

// Password is that of the user in each DSN. It needs encoding there.
const Password = "db/secret@1"

// A Server is a MariaDB process that is killed when its test ends.
type Server struct {
	Socket, Port string
	Root         *sql.DB

	t       testing.TB
	program string
	args    []string
	cmd     *exec.Cmd
}

// Start listens on a Unix socket and on the loopback.
func Start(t testing.TB, options ...string) *Server {
	t.Helper()
	testenv.Long(t, "starts a database server")
	s := &Server{t: t, program: "/usr/sbin/mariadbd"} // /usr/sbin is not in every user's PATH.
	if _, err := os.Stat(s.program); err != nil {
		s.program = testenv.Program(t, "mariadbd")
	}
	install := testenv.Program(t, "mariadb-install-db")
	dir, err := os.MkdirTemp("", "mariadb") // A socket's path must be short.
	s.must(err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	s.must(os.Chmod(dir, 0o755))
	s.Socket, s.Port = filepath.Join(dir, "socket"), fmt.Sprint(testenv.FreePort(t, "127.0.0.1").Port())

	s.args = []string{
		"--no-defaults", "--datadir=" + dir + "/data", "--tmpdir=" + dir, "--skip-name-resolve", "--debug-no-sync", "--innodb-use-native-aio=0",
		"--innodb-buffer-pool-size=16M", "--innodb-log-file-size=4M", "--innodb-flush-method=nosync",
	}
	if output, err := exec.Command(install, append(s.args, "--auth-root-authentication-method=normal", "--skip-test-db")...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	s.args = append(append(s.args, options...), "--socket="+s.Socket, "--bind-address=127.0.0.1", "--port="+s.Port)
	if os.Geteuid() == 0 {
		s.args = append(s.args, "--user=root")
	}

	config := mysql.NewConfig()
	config.User, config.Net, config.Addr, config.MultiStatements, config.Logger = "root", "unix", s.Socket, true, &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	s.must(err)
	s.Root = sql.OpenDB(connector)
	t.Cleanup(func() {
		s.Root.Close()
		s.Kill()
	})
	s.Restart()
	s.Exec(fmt.Sprintf("CREATE USER files@localhost IDENTIFIED BY '%s', files@'127.0.0.1' IDENTIFIED BY '%[1]s'", Password))
	return s
}

// Restart starts the server again after Kill.
func (s *Server) Restart() {
	s.t.Helper()
	s.cmd = exec.Command(s.program, s.args...)
	s.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	s.must(s.cmd.Start())
	testenv.Eventually(s.t, "MariaDB answers", func() bool { return s.Root.Ping() == nil })
}

// Kill ends the server with SIGKILL, as in a crash.
func (s *Server) Kill() {
	if s.cmd != nil && s.cmd.Process != nil {
		_ = s.cmd.Process.Kill()
		_ = s.cmd.Wait()
	}
}

// Signal sends a signal, such as SIGSTOP to make the server hang.
func (s *Server) Signal(signal syscall.Signal) { s.must(s.cmd.Process.Signal(signal)) }

// Create makes an empty database, and returns its DSN by the socket.
func (s *Server) Create(database string) string {
	s.Exec(fmt.Sprintf("CREATE DATABASE %s; GRANT ALL ON %[1]s.* TO files@localhost, files@'127.0.0.1'", database))
	return credentials + "/" + database + "?socket=" + s.Socket
}

// DSN names a database by way of TCP.
func (s *Server) DSN(host, database string) string {
	return credentials + host + ":" + s.Port + "/" + database
}

const credentials = "mysql://files:db%2Fsecret%401@"

// Exec runs statements as root.
func (s *Server) Exec(statements string) {
	s.t.Helper()
	_, err := s.Root.Exec(statements)
	s.must(err)
}

func (s *Server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}
