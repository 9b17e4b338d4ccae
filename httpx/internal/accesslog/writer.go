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
	log       *Log
	outputs   []output
	unflushed []*output // Those that the current drain has added lines to.
}

// An output is an Output, with the lines that are on their way to it.
type output struct {
	log         *Log
	out         io.Writer
	format      Format
	formatter   formatter
	batch       []byte // It holds only whole lines.
	batchSize   int
	partialLine []byte // The rest of a line that a failed write cut short.
}

func newWriter(l *Log, outputs []Output) *writer {
	w := &writer{log: l, unflushed: make([]*output, 0, len(outputs))}
	for _, o := range outputs {
		w.outputs = append(w.outputs, output{log: l, out: o.Writer, format: o.Format})
	}
	return w
}

func (w *writer) run() {
	l := w.log
	defer close(l.writerDone)
	for i := range w.outputs {
		w.outputs[i].batchSize = batchSizeFor(w.outputs[i].out)
	}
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
	for i := range w.outputs {
		if w.outputs[i].finishPartialLine() != nil {
			l.drop(1)
		}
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
			o := &w.outputs[r.output]
			before := len(o.batch)
			if before == 0 {
				w.unflushed = append(w.unflushed, o)
			}
			o.batch = o.formatter.appendLine(o.batch, o.format, &r)
			if len(o.batch) > o.batchSize {
				q.tail.Store(tail)
				o.flush(before)
			}
		}
		q.tail.Store(tail)
	}
	for _, o := range w.unflushed {
		o.flush(len(o.batch))
	}
	w.unflushed = w.unflushed[:0]
	return backlog
}

// flush writes the first n bytes of the batch, or counts their lines as dropped.
func (o *output) flush(n int) {
	lines := o.batch[:n]
	if n > 0 && !o.log.abandoned.Load() {
		if lost, err := o.write(lines); err != nil {
			failure := err // Only a failure is moved to the heap.
			o.log.failure.Store(&failure)
			o.log.drop(countLines(lost))
		}
		o.log.settled.Add(countLines(lines))
	}
	o.batch = o.batch[:copy(o.batch, o.batch[n:])]
}

// write returns the lines of which nothing was written. A line that was written in part, as on a full
// disk, is finished before anything else is written.
func (o *output) write(lines []byte) (lost []byte, err error) {
	if err := o.finishPartialLine(); err != nil {
		return lines, err
	}
	n, err := o.out.Write(lines)
	n = max(n, 0)
	if err != nil && n > 0 && lines[n-1] != '\n' {
		end := n + bytes.IndexByte(lines[n:], '\n') + 1
		o.partialLine = append(o.partialLine, lines[n:end]...)
		n = end
	}
	return lines[n:], err
}

func (o *output) finishPartialLine() error {
	if len(o.partialLine) == 0 || o.log.abandoned.Load() {
		return nil
	}
	n, err := o.out.Write(o.partialLine)
	o.partialLine = o.partialLine[max(n, 0):]
	return err
}

func countLines(text []byte) uint64 { return uint64(bytes.Count(text, []byte("\n"))) }
