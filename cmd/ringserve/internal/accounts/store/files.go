package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

const sqliteMagic = "SQLite format 3\x00"

// Files returns a SQLite database and its journal, whether or not they exist.
func (s Source) Files() []string {
	if s.File == "" {
		return nil
	}
	return []string{s.File, s.File + "-journal"}
}

// ReservedFiles returns Files, and the names of a write-ahead log. The server makes no such log, but
// SQLite applies one that it finds beside the database.
func (s Source) ReservedFiles() []string {
	if s.File == "" {
		return nil
	}
	return append(s.Files(), s.File+"-wal", s.File+"-shm")
}

// IsNew is true of a SQLite database that is yet to be made, or has never been opened.
func (s Source) IsNew() bool {
	if s.File == "" {
		return false
	}
	info, err := os.Lstat(s.File)
	return errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0
}

// NoUsersMessage says that the database has no users, and how to add one.
func (s Source) NoUsersMessage() string {
	return fmt.Sprintf("--accounts: %v has no users; check its name, or add one with: ringserve user add NAME --accounts %[1]v", s)
}

// CheckFiles checks a SQLite database's file, or the folder for a new one, without changing anything.
func (s Source) CheckFiles() error {
	if s.File == "" {
		return nil
	}
	file, _, err := openNoFollow(s.File, os.O_RDONLY)
	if err == nil {
		defer file.Close()
		err = checkMagic(file)
	} else if errors.Is(err, fs.ErrNotExist) {
		_, err = os.Stat(filepath.Dir(s.File))
	}
	return fileError(err)
}

// MakeFiles creates the database and its journal if they are missing. If root runs it, it gives them
// to owner. If owner is negative, the journal gets the database's owner and mode.
func (s Source) MakeFiles(owner int) error {
	var database *syscall.Stat_t
	for _, path := range s.Files() {
		file, stat, err := openNoFollow(path, os.O_RDONLY|os.O_CREATE) // Root may lack the capability to write it.
		if err != nil {
			return fileError(err)
		}
		if database == nil {
			database, err = stat, checkMagic(file)
		}
		switch {
		case err != nil || os.Geteuid() != 0 || int(stat.Uid) == owner:
		case owner >= 0:
			err = changeOwner(file, owner)
		case stat.Uid != database.Uid || stat.Gid != database.Gid || stat.Mode != database.Mode:
			err = file.Chmod(fs.FileMode(database.Mode).Perm())
			if err == nil {
				err = file.Chown(int(database.Uid), int(database.Gid))
			}
		}
		file.Close()
		if err != nil {
			return fileError(err)
		}
	}
	return nil
}

// changeOwner gives a file to owner. If root lacks CAP_CHOWN, as under the systemd unit, it shares the
// file with the service's group instead.
func changeOwner(file *os.File, owner int) error {
	err := file.Chown(owner, -1)
	if group := os.Getegid(); errors.Is(err, fs.ErrPermission) && group != 0 {
		err = file.Chown(-1, group)
		if err == nil {
			err = file.Chmod(0o660)
		}
	}
	return err
}

// openNoFollow refuses symbolic and hard links. With one, the folder's owner could make root give away
// another file.
func openNoFollow(path string, flags int) (*os.File, *syscall.Stat_t, error) {
	notPlain := &fs.PathError{Path: path, Err: errors.New("it is a link, or not a plain file")}
	file, err := os.OpenFile(path, flags|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0o600)
	if errors.Is(err, syscall.ELOOP) {
		return nil, nil, notPlain
	} else if err != nil {
		return nil, nil, err
	}
	var stat syscall.Stat_t
	if err := syscall.Fstat(int(file.Fd()), &stat); err != nil || stat.Mode&syscall.S_IFMT != syscall.S_IFREG || stat.Nlink > 1 {
		file.Close()
		return nil, nil, notPlain
	}
	return file, &stat, nil
}

func checkMagic(file *os.File) error {
	head := make([]byte, len(sqliteMagic))
	if n, _ := file.ReadAt(head, 0); n > 0 && string(head) != sqliteMagic {
		return &fs.PathError{Path: file.Name(), Err: errors.New("it is not a SQLite database")}
	}
	return nil
}

func fileError(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("--accounts: cannot use %s: %w; name a database or a new file, in a folder that this user can write to", failed.Path, failed.Err)
	}
	return err
}
