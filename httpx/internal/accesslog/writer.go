package accesslog

import (
	"bytes"
	"io"
	"io/fs"
	"time"
)

const (
	// batchDelay is how long the writer lets lines accumulate, so that a busy server makes few writes
	// and no wake-ups.
	batchDelay = 10 * time.Millisecond
	fileBatch  = 64 << 10
	// pipeBatch is PIPE_BUF. A longer write to a pipe can be interleaved with another, such as the
	// error log's.
	pipeBatch = 4 << 10
)

// writer is the state of the goroutine that empties the queues.
type writer struct {
	log         *Log
	out         io.Writer
	formatter   formatter
	batch       []byte // It holds only whole lines.
	batchSize   int
	partialLine []byte // The rest of a line that a failed write cut short.
}

func (w *writer) run() {
	l := w.log
	defer close(l.writerDone)
	w.batchSize = batchSizeFor(w.out)
	timer := time.NewTimer(0)
	for stopping := false; !stopping; {
		switch backlog := w.drain(); {
		case backlog > queueSize/4:
			stopping = w.waitForBatch(timer, 0)
		case backlog > 0:
			stopping = w.waitForBatch(timer, batchDelay)
		default:
			stopping = w.sleep()
		}
	}
	w.drain()
	if w.finishPartialLine() != nil {
		l.drop(1)
	}
}

func batchSizeFor(out io.Writer) int {
	if file, ok := out.(interface{ Stat() (fs.FileInfo, error) }); ok {
		if info, err := file.Stat(); err == nil && !info.Mode().IsRegular() {
			return pipeBatch
		}
	}
	return fileBatch
}

// waitForBatch lets lines accumulate for d. It reuses one timer, so that logging allocates nothing.
func (w *writer) waitForBatch(timer *time.Timer, d time.Duration) (stopping bool) {
	timer.Reset(d)
	select {
	case <-w.log.stopWriter:
		return true
	case <-timer.C:
		return false
	}
}

// sleep waits until there may be a line, or the log is closed.
func (w *writer) sleep() (stopping bool) {
	w.log.wakeWriter.rearm()
	for _, q := range w.log.allQueues() {
		if q.head.Load() != q.tail.Load() {
			return false
		}
	}
	select {
	case <-w.log.wakeWriter.signalled:
		return false
	case <-w.log.stopWriter:
		return true
	}
}

// drain writes what each queue holds at the moment when it is visited, so a busy queue cannot starve
// the rest. It returns the most bytes that it found in one.
func (w *writer) drain() (backlog uint64) {
	var r record
	for _, q := range w.log.allQueues() {
		tail, head := q.tail.Load(), q.head.Load()
		backlog = max(backlog, head-tail)
		for tail < head {
			tail += uint64(r.read(q.ring[tail%queueSize:]))
			before := len(w.batch)
			w.batch = w.formatter.appendLine(w.batch, w.log.format, &r)
			if len(w.batch) > w.batchSize {
				q.tail.Store(tail)
				w.flush(before)
			}
		}
		q.tail.Store(tail)
	}
	w.flush(len(w.batch))
	return backlog
}

// flush writes the first n bytes of the batch, or counts their lines as dropped.
func (w *writer) flush(n int) {
	lines := w.batch[:n]
	if n > 0 && !w.log.abandoned.Load() {
		if lost, err := w.write(lines); err != nil {
			failure := err // Only a failure is moved to the heap.
			w.log.failure.Store(&failure)
			w.log.drop(countLines(lost))
		}
		w.log.settled.Add(countLines(lines))
	}
	w.batch = w.batch[:copy(w.batch, w.batch[n:])]
}

// write returns the lines of which nothing was written. A line that was written in part, as on a full
// disk, is finished before anything else is written.
func (w *writer) write(lines []byte) (lost []byte, err error) {
	if err := w.finishPartialLine(); err != nil {
		return lines, err
	}
	n, err := w.out.Write(lines)
	n = max(n, 0)
	if err != nil && n > 0 && lines[n-1] != '\n' {
		end := n + bytes.IndexByte(lines[n:], '\n') + 1
		w.partialLine = append(w.partialLine, lines[n:end]...)
		n = end
	}
	return lines[n:], err
}

func (w *writer) finishPartialLine() error {
	if len(w.partialLine) == 0 || w.log.abandoned.Load() {
		return nil
	}
	n, err := w.out.Write(w.partialLine)
	w.partialLine = w.partialLine[max(n, 0):]
	return err
}

func countLines(text []byte) uint64 { return uint64(bytes.Count(text, []byte("\n"))) }
