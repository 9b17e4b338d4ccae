package places

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
)

const (
	// interval is the time between inspections. Polling sees what inotify does not: mounts,
	// every link on the way, and changes that other machines make.
	interval = 2 * time.Second

	// Refresh waits at most this long, and inspects no more often.
	refreshTime = 100 * time.Millisecond
)

// Config says what a Watcher looks at.
type Config struct {
	Places []wire.Place

	// Omitted is the served places that the process started without, by index, with the reason.
	Omitted map[int]error

	// Remote inspects places by index in a process that can see them. It is asked about
	// those that this process may not look at, and about all if Jailed is set.
	Remote func(indexes []int) ([]wire.Finding, error)
	Jailed bool

	Log *slog.Logger // It must not block.
}

// An UnreachableError says that a place was omitted because the confined process could not enter it.
// The fix may be to a parent folder, so the Watcher keeps trying to enter it.
type UnreachableError struct{ Err error }

func (e UnreachableError) Error() string { return e.Err.Error() }

// A Watcher has a goroutine for each file system, so one that hangs delays only its own places.
type Watcher struct {
	config    Config
	changed   chan struct{}
	refreshes []chan chan struct{} // One for each goroutine, which closes what it receives after an inspection.

	mu        sync.Mutex
	refreshed time.Time
	states    []state // One for each place.
}

// A state is what the latest inspection of a place means for the process.
type state struct {
	problem string // Set while a served place is not being served.
	change  string // Set while a new process would find something else there.
}

// Watch inspects the places until ctx ends.
func Watch(ctx context.Context, config Config) *Watcher {
	w := &Watcher{config: config, changed: make(chan struct{}, 1), states: make([]state, len(config.Places))}
	byDevice := map[uint64][]int{}
	for i, place := range config.Places {
		w.states[i] = w.stateOf(i, place.Found)
		byDevice[place.Found.Device] = append(byDevice[place.Found.Device], i)
	}
	for _, indexes := range byDevice {
		refresh := make(chan chan struct{})
		w.refreshes = append(w.refreshes, refresh)
		go w.poll(ctx, indexes, refresh)
	}
	return w
}

// Refresh inspects the places now, except on a file system whose last inspection has not ended.
func (w *Watcher) Refresh() {
	w.mu.Lock()
	due := time.Since(w.refreshed) >= refreshTime
	if due {
		w.refreshed = time.Now()
	}
	w.mu.Unlock()
	if !due {
		return
	}
	var started []chan struct{}
	for _, refresh := range w.refreshes {
		done := make(chan struct{})
		select {
		case refresh <- done:
			started = append(started, done)
		default:
		}
	}
	late := time.After(refreshTime)
	for _, done := range started {
		select {
		case <-done:
		case <-late:
			return
		}
	}
}

// Problems returns a line for each served place that is missing or out of date.
func (w *Watcher) Problems() (problems []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, s := range w.states {
		if s.problem != "" {
			problems = append(problems, s.problem)
		}
	}
	return problems
}

// Changed receives a value after each inspection that finds a change.
func (w *Watcher) Changed() <-chan struct{} { return w.changed }

// Change describes one change that a new process would follow. It is empty if there is none.
func (w *Watcher) Change() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	i := slices.IndexFunc(w.states, func(s state) bool { return s.change != "" })
	if i < 0 {
		return ""
	}
	return w.states[i].change
}

func (w *Watcher) poll(ctx context.Context, indexes []int, refresh <-chan chan struct{}) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			w.inspect(indexes)
		case done := <-refresh:
			w.inspect(indexes)
			close(done)
		}
	}
}

func (w *Watcher) inspect(indexes []int) {
	var denied []int
	for _, i := range indexes {
		found := wire.Finding{Denied: true}
		if !w.config.Jailed {
			found = Inspect(w.config.Places[i])
		}
		switch {
		case found.Denied:
			denied = append(denied, i)
		case found.Problem == "" && w.becameReachable(i):
			w.update(i, changedState(w.config.Places[i]))
		default:
			w.update(i, w.stateOf(i, found))
		}
	}
	if len(denied) == 0 {
		return
	}
	// A place that even the supervisor may not inspect keeps its state, since its open folder may
	// still work.
	findings, _ := w.config.Remote(denied)
	for n, found := range findings {
		if !found.Denied {
			w.update(denied[n], w.stateOf(denied[n], found))
		}
	}
}

func (w *Watcher) becameReachable(i int) bool {
	if _, unreachable := errors.AsType[UnreachableError](w.config.Omitted[i]); !unreachable {
		return false
	}
	_, err := os.Stat(string(w.config.Places[i].Path) + "/.")
	return err == nil
}

func (w *Watcher) update(i int, now state) {
	w.mu.Lock()
	before := w.states[i]
	w.states[i] = now
	w.mu.Unlock()
	switch {
	case now.change != "":
		select {
		case w.changed <- struct{}{}:
		default:
		}
	case now.problem == before.problem:
	case now.problem != "":
		w.config.Log.Error("the server is unhealthy until this is back", "reason", now.problem)
	default:
		w.config.Log.Info("a served path is back", "path", string(w.config.Places[i].Absolute))
	}
}

func (w *Watcher) stateOf(i int, found wire.Finding) (s state) {
	place, omission := w.config.Places[i], w.config.Omitted[i]
	switch {
	case found.Problem != "":
		s.problem = fmt.Sprintf("cannot serve %s: %s", place.Absolute, found.Problem)
	case place.Kind == wire.NotALink && found.Version == place.Path:
	case found.Version != place.Found.Version, place.Found.Problem != "", omission != nil && found.Access != place.Found.Access:
		s = changedState(place)
	case omission != nil:
		s.problem = omission.Error()
	}
	if place.Kind != wire.Served {
		s.problem = ""
	}
	return s
}

func changedState(place wire.Place) state {
	change := fmt.Sprintf("%s has changed", place.Absolute)
	return state{change: change, problem: change + ", and is not served yet"}
}
