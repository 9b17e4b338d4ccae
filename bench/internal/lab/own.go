package lab

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/ringserve/ringserve/bench/internal/dataset"
	"github.com/ringserve/ringserve/bench/internal/load"
	"github.com/ringserve/ringserve/bench/internal/report"
	"github.com/ringserve/ringserve/bench/internal/servers"
)

// ownClients is how many clients fetch the user's files at once.
const ownClients = 64

// ownWorkload returns the workload of the user's tree or log.
func (l *lab) ownWorkload(ctx context.Context) (w workload, err error) {
	if l.Replay != "" {
		w, err = l.replayWorkload(ctx)
	} else {
		w, err = l.treeWorkload(ctx)
	}
	if err != nil {
		return w, err
	}
	var total float64
	for _, t := range w.requests {
		total += float64(t.BodySize())
	}
	w.meanSize = int64(total / float64(len(w.requests)))
	w.about += fmt.Sprintf(", %s a response on average", humanize.IBytes(uint64(w.meanSize)))
	w.kind, w.columns, w.warmup, w.duration = servers.Medium, report.OwnRequestColumns, 500*time.Millisecond, 2*time.Second
	if w.countsBytes() {
		w.columns = report.OwnBulkColumns
	}
	if w.clients.Replay {
		w.columns = slices.DeleteFunc(slices.Clone(w.columns), func(m report.Metric) bool { return m == report.Fairness })
	}
	if l.Evict {
		w.kind, w.warmup, w.about = servers.Cold, 0, w.about+", evicted before each round"
		w.columns = slices.Insert(slices.Clone(w.columns), 2, report.DiskRate, report.DiskReads)
	}
	return w, nil
}

func (l *lab) treeWorkload(ctx context.Context) (w workload, err error) {
	w = workload{name: "tree", clients: visitors(ownClients, 0)}
	w.files, w.notes, err = l.data.List(ctx)
	if err != nil {
		return w, err
	}
	if len(w.files) == 0 {
		return w, explain(fmt.Sprintf("--tree: %s has no file to serve", l.Tree), w.notes)
	}
	for _, f := range w.files {
		w.requests = append(w.requests, load.Target{Path: escapePath(f.Path), Size: f.Size})
	}
	w.about = fmt.Sprintf("%s files of %s, all equally popular, %d visitors", humanize.Comma(int64(len(w.files))), l.Tree, ownClients)
	return w, nil
}

func explain(problem string, notes []string) error {
	return errors.New(strings.Join(append([]string{problem}, notes...), "; "))
}

func escapePath(path string) string { return (&url.URL{Path: path}).EscapedPath() }

// asksForIndex reports whether a request names an index.html, which http.FileServer redirects.
func (w workload) asksForIndex() bool {
	return slices.ContainsFunc(w.files, func(f dataset.File) bool { return strings.HasSuffix(f.Path, "/index.html") })
}
