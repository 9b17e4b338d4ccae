package serve

import (
	"fmt"
	"iter"
	"net/http"
	"slices"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/places"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/serving"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
)

const (
	// hungAfter is how long a restart waits for a file system. It is short because clients wait too.
	hungAfter = 3 * time.Second

	// maxWatchedLinks bounds the paths that watchForLinks adds to every inspection.
	maxWatchedLinks = 256
)

// doWithout returns err at a first start, a reload, an upgrade or a check. At a restart it records err
// for the log and returns nil, and the caller must refuse the requests that depend on the missing
// thing. It may also be called from BeforeSandbox and Start.
func (p *preparation) doWithout(err error, consequence string) error {
	if err == nil || !p.restart {
		return err
	}
	p.service.Omissions = append(p.service.Omissions, serving.Omission{Cause: err, Consequence: consequence})
	return nil
}

// doWithoutFile is doWithout for a file that is read during Prepare. A new process is
// started once the file appears or changes.
func (p *preparation) doWithoutFile(path string, err error, consequence string) error {
	if err != nil && p.restart {
		p.service.Places = append(p.service.Places, places.Record(wire.Awaited, path, wire.Place{}))
	}
	return p.doWithout(err, consequence)
}

// watchForLinks has a new process started if a protected path, which is no link now,
// becomes one. A restart can come while a new root is still being copied into place.
func (p *preparation) watchForLinks(paths iter.Seq[string]) {
	watched := 0
	for path := range paths {
		if watched == maxWatchedLinks {
			return
		}
		if canonical(path) == path {
			watched++
			p.service.Places = append(p.service.Places, places.Record(wire.NotALink, path, wire.Place{}))
		}
	}
}

// addServed registers a path to be watched, and calls add to check and use it. It returns the index of
// the place. At a restart, a path that cannot be used is not an error: see omitted.
func (p *preparation) addServed(path string, add func() error) (index int, err error) {
	place := p.recordServed(path)
	index, p.service.Places = len(p.service.Places), append(p.service.Places, place)
	if p.restart && place.Found.Problem != "" {
		err = fmt.Errorf("cannot serve %s: %s", place.Absolute, place.Found.Problem)
	} else {
		err = add()
	}
	return index, p.omit(index, err)
}

// recordServed records the state of a served path. At a restart it waits at most hungAfter, once for
// each file system, so that one hung disk does not keep the others from being served.
func (p *preparation) recordServed(path string) wire.Place {
	if !p.restart {
		return places.Record(wire.Served, path, wire.Place{})
	}
	last, known := p.previous[path]
	if !known || !slices.Contains(p.hungDevices, last.Found.Device) {
		recorded := make(chan wire.Place, 1)
		go func(last wire.Place) {
			_, _ = inspect(path, true) // Unlike Record, this bypasses cached attributes.
			recorded <- places.Record(wire.Served, path, last)
		}(last)
		select {
		case place := <-recorded:
			return place
		case <-time.After(hungAfter):
			p.hungDevices = append(p.hungDevices, last.Found.Device)
		}
	}
	last.Kind, last.Path, last.Absolute = wire.Served, wire.Path(path), wire.Path(absolute(path))
	last.Found.Problem, last.Found.Hung = "its file system does not answer", true
	return last
}

func servedByPath(all []wire.Place) map[string]wire.Place {
	served := map[string]wire.Place{}
	for _, place := range all {
		if place.Kind == wire.Served {
			served[string(place.Path)] = place
		}
	}
	return served
}

// omit is doWithout for a served place. The server is unhealthy until the place is back.
func (p *preparation) omit(index int, err error) error {
	if err != nil && p.restart {
		p.service.OmittedPlaces[index] = err
	}
	return p.doWithout(err, "requests for it get 503")
}

// omitted returns the last known real path of an omitted place, so that what was protected or withheld
// there stays so. It returns "" for a place that is served.
func (p *preparation) omitted(index int) string {
	place := p.service.Places[index]
	switch {
	case p.service.OmittedPlaces[index] == nil:
		return ""
	case place.Real != "":
		return string(place.Real)
	case place.Found.Hung:
		return string(place.Absolute)
	}
	return canonical(string(place.Path))
}

// checkPrefixesIfWhole skips the check while a tree is omitted. It would warn of every
// prefix in that tree, or wait for its file system.
func (p *preparation) checkPrefixesIfWhole() error {
	if len(p.service.OmittedPlaces) > 0 {
		return nil
	}
	return p.checkPrefixes()
}

// tryProgramFolder calls add for a folder of programs. If a restart must do without the folder,
// its prefix gets 503, and does not fall through to the files.
func (p *preparation) tryProgramFolder(mount cli.Mount, add func() error) error {
	index, err := p.addServed(mount.Dir, add)
	if last := p.omitted(index); last != "" {
		p.config.Routes[mount.Prefix+"/"] = http.HandlerFunc(answerUnavailable)
		p.config.Withhold = append(p.config.Withhold, last, mount.Dir)
	}
	return err
}

// doWithoutPrograms is doWithout for something that every program needs.
func (p *preparation) doWithoutPrograms(err error) error {
	if err != nil && p.restart {
		for _, mount := range p.Programs.CGI {
			p.config.Routes[mount.Prefix+"/"] = http.HandlerFunc(answerUnavailable)
		}
	}
	return p.doWithout(err, "programs get 503")
}

func answerUnavailable(w http.ResponseWriter, _ *http.Request) {
	http.Error(w, "503 Service Unavailable", http.StatusServiceUnavailable)
}
