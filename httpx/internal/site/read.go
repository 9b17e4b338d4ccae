package site

import (
	"os"
	"syscall"
)

// OpenToRead opens a file or a folder, after the checks that a request for it would meet. It blocks.
func (v *View) OpenToRead(name, host []byte) (*os.File, *Target, error) {
	m, rest := v.Site.MountFor(name)
	if err := v.Check(Read, &Target{Name: name}); err != nil {
		return nil, nil, err
	}
	switch {
	case m == nil || v.Site.isRoute(name):
		return nil, nil, syscall.ENOENT
	case m.Unavailable():
		return nil, nil, errUnavailable
	case m.Only != "" && string(rest) == m.Only:
		rest = m.OnDisk
	case m.Only != "" || !v.Shows(name):
		return nil, nil, syscall.ENOENT
	case m.ByHost:
		if err := v.findHome(m, host); err != nil {
			return nil, nil, err
		}
	}
	t := &Target{}
	v.Locate(t, m, rest)
	if err := v.Check(Read, t); err != nil {
		return nil, nil, err
	}
	file, realName, err := m.Root.Open(string(t.Path))
	if err != nil {
		return nil, nil, v.CheckFailure(Read, t, err)
	}
	info, err := file.Stat()
	if err == nil {
		t.SetReal([]byte(realName), info.IsDir())
		err = v.Check(Read, t)
	}
	if err != nil {
		_ = file.Close()
		return nil, nil, err
	}
	return file, t, nil
}

// findHome is SetHome for a caller that may block.
func (v *View) findHome(m *Mount, host []byte) error {
	home, realName, err := m.Root.Open(string(host))
	if err != nil {
		return err
	}
	_ = home.Close()
	return v.SetHome(host, []byte(realName), true)
}
