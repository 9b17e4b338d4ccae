package lab

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/ringserve/ringserve/bench/internal/accesslog"
	"github.com/ringserve/ringserve/bench/internal/dataset"
	"github.com/ringserve/ringserve/bench/internal/load"
)

const (
	replayFolder = "/replay"
	// visitLength is how many of a client's requests are played in a row, so that a busy client is
	// spread over the whole replay as it was over the log.
	visitLength = 100
	// In a file above this size, a short response with status 200 counts as a dropped download. In a
	// smaller one it was more likely compressed.
	droppedAbove = mib
)

// replayWorkload plays a log on the user's tree, or on generated files of the logged sizes.
func (l *lab) replayWorkload(ctx context.Context) (w workload, err error) {
	log, err := accesslog.Read(l.Replay)
	if err != nil {
		return w, fmt.Errorf("--replay: %w", err)
	}
	find := l.data.Find
	if l.Tree == "" {
		find = standIns(log.Requests)
	}
	var targets []load.Target
	clients, used := map[string]int{}, map[string]bool{}
	random := rand.New(rand.NewPCG(0, 0))
	for _, r := range log.Requests {
		if ctx.Err() != nil {
			return w, ctx.Err()
		}
		var t load.Target
		file, err := find(r.Path)
		if err == nil {
			t, err = replayTarget(r, file, random)
		}
		if err != nil {
			log.Skip(r.Line, err.Error())
			continue
		}
		if !used[file.Path] {
			used[file.Path], w.files = true, append(w.files, file)
		}
		if _, ok := clients[r.Client]; !ok {
			clients[r.Client] = len(clients)
		}
		t.Client, t.Checked = clients[r.Client], l.Tree == ""
		targets = append(targets, t)
	}
	if len(targets) == 0 {
		return w, explain(fmt.Sprintf("--replay: %s has no request to play", l.Replay), log.Unused())
	}
	visits := intoVisits(targets)
	w.name, w.requests, w.notes = "replay", slices.Concat(visits...), log.Unused()
	w.clients = load.Group{Clients: min(ownClients, len(visits)), OwnAddress: true, Replay: true}
	w.about = fmt.Sprintf("%s requests of %s, from %s clients for %s files, %d visits at a time", humanize.Comma(int64(len(targets))),
		l.Replay, humanize.Comma(int64(len(clients))), humanize.Comma(int64(len(w.files))), w.clients.Clients)
	return w, nil
}

// standIns gives each logged path a generated file that is long enough for all its requests. The
// names are the lab's own, so a log cannot choose where anything is written.
func standIns(requests []accesslog.Request) func(path string) (dataset.File, error) {
	files := map[string]dataset.File{}
	for _, r := range requests {
		f, ok := files[r.Path]
		if !ok {
			f.Path = fmt.Sprintf("%s/%03d/%06d.bin", replayFolder, len(files)/1000, len(files))
		}
		size := max(r.Start, 0) + r.Bytes
		if r.Partial && r.Start <= 0 {
			size++ // A range must remain less than the whole file.
		}
		f.Size = max(f.Size, size)
		files[r.Path] = f
	}
	return func(path string) (dataset.File, error) { return files[path], nil }
}

// replayTarget asks for what the logged response held. A range with no logged offset gets a random one.
func replayTarget(r accesslog.Request, file dataset.File, random *rand.Rand) (load.Target, error) {
	t := load.Target{Path: escapePath(file.Path), Size: file.Size}
	switch {
	case r.Partial && max(r.Start, 0)+r.Bytes > file.Size:
		return t, errors.New("the range ends beyond the file")
	case r.Bytes >= file.Size || !r.Partial && file.Size <= droppedAbove:
	case r.Bytes == 0:
		return t, errors.New("nothing was sent")
	case !r.Partial:
		t.Length = r.Bytes
	case r.Start >= 0:
		t.Start, t.Length = r.Start, r.Bytes
	default:
		t.Start, t.Length = random.Int64N(file.Size-r.Bytes+1), r.Bytes
	}
	return t, nil
}

// intoVisits groups each client's requests, in the order in which the groups began.
func intoVisits(targets []load.Target) (visits [][]load.Target) {
	latest := map[int]int{}
	for _, t := range targets {
		i, ok := latest[t.Client]
		if !ok || len(visits[i]) == visitLength {
			i, visits = len(visits), append(visits, nil)
			latest[t.Client] = i
		}
		visits[i] = append(visits[i], t)
	}
	return visits
}
