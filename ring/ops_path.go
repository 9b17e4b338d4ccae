package ring

import "unsafe"

// Openat opens a file. The result is its descriptor. Here and in the other
// operations on names, each *byte points at a NUL-terminated string.
func (s *SQE) Openat(dirfd int, path *byte, flags int, mode uint32) *SQE {
	s.addr, s.len = address(path), mode
	return s.prepare(OpOpenat, dirfd, flags)
}

// Renameat renames a file, with the flags of renameat2.
func (s *SQE) Renameat(oldDirfd int, oldPath *byte, newDirfd int, newPath *byte, flags int) *SQE {
	return s.prepare(OpRenameat, oldDirfd, flags).twoPaths(oldPath, newDirfd, newPath)
}

// Linkat makes a hard link (Linux 5.15).
func (s *SQE) Linkat(oldDirfd int, oldPath *byte, newDirfd int, newPath *byte, flags int) *SQE {
	return s.prepare(OpLinkat, oldDirfd, flags).twoPaths(oldPath, newDirfd, newPath)
}

// Symlinkat makes a symbolic link at path (Linux 5.15).
func (s *SQE) Symlinkat(target *byte, dirfd int, path *byte) *SQE {
	return s.prepare(OpSymlinkat, dirfd, 0).twoPaths(target, 0, path)
}

// Unlinkat removes a name, or with AT_REMOVEDIR a directory.
func (s *SQE) Unlinkat(dirfd int, path *byte, flags int) *SQE {
	s.addr = address(path)
	return s.prepare(OpUnlinkat, dirfd, flags)
}

// Mkdirat makes a directory (Linux 5.15).
func (s *SQE) Mkdirat(dirfd int, path *byte, mode uint32) *SQE {
	s.addr, s.len = address(path), mode
	return s.prepare(OpMkdirat, dirfd, 0)
}

// Getxattr reads an extended attribute. The result is its length (Linux 5.19).
func (s *SQE) Getxattr(path, name *byte, value []byte) *SQE {
	s.addr3 = address(path)
	return s.prepare(OpGetxattr, 0, 0).attribute(name, value)
}

// Setxattr writes an extended attribute (Linux 5.19).
func (s *SQE) Setxattr(path, name *byte, value []byte, flags int) *SQE {
	s.addr3 = address(path)
	return s.prepare(OpSetxattr, 0, flags).attribute(name, value)
}

// Fgetxattr is [SQE.Getxattr] on an open file.
func (s *SQE) Fgetxattr(fd int, name *byte, value []byte) *SQE {
	return s.prepare(OpFgetxattr, fd, 0).attribute(name, value)
}

// Fsetxattr is [SQE.Setxattr] on an open file.
func (s *SQE) Fsetxattr(fd int, name *byte, value []byte, flags int) *SQE {
	return s.prepare(OpFsetxattr, fd, flags).attribute(name, value)
}

func (s *SQE) twoPaths(first *byte, secondDirfd int, second *byte) *SQE {
	s.addr, s.len, s.off = address(first), uint32(secondDirfd), address(second)
	return s
}

func (s *SQE) attribute(name *byte, value []byte) *SQE {
	s.addr, s.off, s.len = address(name), address(unsafe.SliceData(value)), length(len(value))
	return s
}
