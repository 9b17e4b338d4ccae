// Package dataset writes the lab's files, and moves them in and out of the page cache.
package dataset

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/bench/internal/content"
)

// A File is named by its URL path, which also decides its content.
type File struct {
	Path string
	Size int64
}

// Series returns count files of one size in a folder.
func Series(folder string, count int, size int64) []File {
	files := make([]File, count)
	for i := range files {
		files[i] = File{fmt.Sprintf("%s/%05d.bin", folder, i), size}
	}
	return files
}

// Tree returns count files, three folders deep beneath folder, with about twenty in each of the deepest.
// Files that are neighbours in the list are in different folders. Sizes come from a seeded generator.
func Tree(folder string, count int, size func(*rand.Rand) int64) []File {
	random := rand.New(rand.NewPCG(uint64(count), 0))
	width := int(math.Ceil(math.Cbrt(float64(count) / 20)))
	files := make([]File, count)
	for i := range files {
		files[i] = File{fmt.Sprintf("%s/a%d/b%d/c%d/%05d.bin", folder, i%width, i/width%width, i/width/width%width, i), size(random)}
	}
	return files
}

// A Dir is the folder that the servers serve.
type Dir string

func (d Dir) name(f File) string { return filepath.Join(string(d), f.Path) }

// Make writes those files that an earlier run has not left, and reports its progress in bytes.
func (d Dir) Make(ctx context.Context, files []File, progress func(done, total int64)) error {
	var missing []File
	var done, total int64
	for _, f := range files {
		if info, err := os.Stat(d.name(f)); err != nil || info.Size() != f.Size {
			missing, total = append(missing, f), total+f.Size
		}
	}
	if len(missing) == 0 {
		return nil
	}
	if err := d.CheckRoom(total); err != nil {
		return err
	}
	buf := make([]byte, 2<<20)
	for _, f := range missing {
		progress(done, total)
		if err := d.write(ctx, f, buf); err != nil {
			return err
		}
		done += f.Size
	}
	// Dirty pages cannot be evicted, and writing them later would disturb a round.
	return d.Sync()
}

// CheckRoom returns an error unless total bytes fit, with a tenth to spare.
func (d Dir) CheckRoom(total int64) error {
	var fs unix.Statfs_t
	if err := unix.Statfs(string(d), &fs); err != nil {
		return err
	}
	if free := fs.Bavail * uint64(fs.Bsize); free < uint64(total+total/10) {
		return fmt.Errorf("needs %s in %s, which has %s free; choose another folder with --data",
			humanize.IBytes(uint64(total)), d, humanize.IBytes(free))
	}
	return nil
}

// Sync writes all that is dirty in the folder's file system.
func (d Dir) Sync() error {
	return with(string(d), func(dir *os.File) error { return unix.Syncfs(int(dir.Fd())) })
}

// CheckUploads compares every byte of the files that a server has stored with what was sent.
func (d Dir) CheckUploads(ctx context.Context, files []File) error {
	for _, f := range files {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := with(d.name(f), func(stored *os.File) error { return content.Of(f.Path).CheckUpload(stored, f.Size) }); err != nil {
			return fmt.Errorf("%s was not stored whole: %w", f.Path, err)
		}
	}
	return nil
}

// write writes a file from start to end, so that an interrupted one can be recognised by its size.
func (d Dir) write(ctx context.Context, f File, buf []byte) error {
	if err := os.MkdirAll(filepath.Dir(d.name(f)), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(d.name(f), os.O_WRONLY|os.O_CREATE|os.O_TRUNC|unix.O_NOFOLLOW, 0o644)
	if err != nil {
		return err
	}
	seed := content.Of(f.Path)
	for offset := int64(0); offset < f.Size && err == nil; offset += int64(len(buf)) {
		chunk := buf[:min(int64(len(buf)), f.Size-offset)]
		seed.Fill(chunk, offset)
		_, err = file.Write(chunk)
		if err == nil {
			err = ctx.Err()
		}
	}
	return errors.Join(err, file.Close())
}

// Warm brings files into the page cache.
func (d Dir) Warm(files []File) error {
	return d.each(files, func(f *os.File) error {
		_, err := io.Copy(io.Discard, f)
		return err
	})
}

// Evict drops files from the page cache, which needs no privilege.
func (d Dir) Evict(files []File) error {
	return d.each(files, func(f *os.File) error { return unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED) })
}

// CanEvict explains why files here cannot be made cold, or returns nil.
func (d Dir) CanEvict() error {
	const zfsMagic = 0x2fc12fc1
	var fs unix.Statfs_t
	if err := unix.Statfs(string(d), &fs); err != nil {
		return err
	}
	if fs.Type == unix.TMPFS_MAGIC || fs.Type == unix.RAMFS_MAGIC || fs.Type == zfsMagic {
		return fmt.Errorf("files in %s cannot be dropped from memory; choose another file system with --data", d)
	}
	return nil
}

func (d Dir) each(files []File, do func(*os.File) error) error {
	for _, f := range files {
		if err := with(d.name(f), do); err != nil {
			return err
		}
	}
	return nil
}

func with(name string, do func(*os.File) error) error {
	f, err := os.Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	return do(f)
}
