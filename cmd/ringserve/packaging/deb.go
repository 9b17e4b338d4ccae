package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// nfpm is run at a version, not imported, which keeps its many modules out of go.mod.
const nfpm = "github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0"

const description = `file and socket server on io_uring
Serves folders over HTTP and HTTPS, and shares the disk and the network between
clients rather than connections. Where io_uring is blocked it uses epoll.`

// maintainerScripts maps nfpm's names to their sources.
var maintainerScripts = map[string]string{"postinstall": "debian/postinst", "preremove": "debian/prerm", "postremove": "debian/postrm"}

type object = map[string]any

// writeDeb returns the package's path.
func (s *stage) writeDeb(out string) (path string, err error) {
	scripts := object{}
	for name, source := range maintainerScripts {
		scripts[name], err = s.add(source)
		if err != nil {
			return "", err
		}
	}
	contents, err := s.debContents()
	if err != nil {
		return "", err
	}
	config, err := json.Marshal(object{ // nfpm reads YAML, and JSON is valid YAML.
		"name": "ringserve", "maintainer": "ringserve", "description": description, "section": "httpd", "priority": "optional",
		"arch": s.arch, "version": s.version, "version_schema": "none", "mtime": s.time,
		"depends": []string{"passwd"}, "suggests": []string{"logrotate"},
		"contents": contents, "scripts": scripts,
	})
	if err == nil {
		err = os.WriteFile(s.path("nfpm.yaml"), config, 0o644)
	}
	if err != nil {
		return "", err
	}
	path = filepath.Join(out, fmt.Sprintf("ringserve_%s_%s.deb", s.version, s.arch))
	return path, runGo(nil, "run", nfpm, "package", "--packager=deb", "--config="+s.path("nfpm.yaml"), "--target="+path)
}

func (s *stage) debContents() (contents []object, err error) {
	for _, item := range items {
		staged := s.path(item.name())
		if strings.HasSuffix(item.installed, ".gz") {
			content, err := os.ReadFile(staged)
			if err != nil {
				return nil, err
			}
			staged += ".gz"
			if err := writeCompressed(staged, content); err != nil {
				return nil, err
			}
		}
		entry := object{"src": staged, "dst": item.installed, "file_info": object{"mode": item.mode(), "mtime": s.time}}
		if strings.HasPrefix(item.installed, "/etc/") {
			entry["type"] = "config"
		}
		contents = append(contents, entry)
	}
	return contents, nil
}
