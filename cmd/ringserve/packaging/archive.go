package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
)

// writeArchive puts every item in one folder of a .tar.gz, and returns its path.
func (s *stage) writeArchive(out string) (string, error) {
	folder := fmt.Sprintf("ringserve_%s_linux_%s", s.version, s.arch)
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, item := range items {
		content, err := os.ReadFile(s.path(item.name()))
		if err != nil {
			return "", err
		}
		header := tar.Header{Name: folder + "/" + item.name(), Mode: int64(item.mode()), Size: int64(len(content)), ModTime: s.time}
		if err := archive.WriteHeader(&header); err != nil {
			return "", err
		}
		if _, err := archive.Write(content); err != nil {
			return "", err
		}
	}
	if err := archive.Close(); err != nil {
		return "", err
	}
	path := filepath.Join(out, folder+".tar.gz")
	return path, writeCompressed(path, packed.Bytes())
}

func writeCompressed(path string, content []byte) error {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, _ = writer.Write(content) // Writing to a buffer cannot fail.
	_ = writer.Close()
	return os.WriteFile(path, compressed.Bytes(), 0o644)
}
