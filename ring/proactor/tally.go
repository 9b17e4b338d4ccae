package proactor

// A label names something that the engine asks of the kernel.
type label uint8

const (
	labelAccept label = iota
	labelAcceptMultishot
	labelRecv
	labelRecvProvided
	labelRecvMultishot
	labelSend
	labelSendFixed
	labelSendBundle
	labelSendmsg
	labelSendZC
	labelPoll
	labelOpen
	labelRead
	labelReadFixed
	labelWrite
	labelWriteFixed
	labelRecvNow
	labelSplice
	labelClose
	labelCancel
	labelWake
	labelSendfile
	labelFileUpdate
	labelNAPI
	labelMinWait
	labelSharedBuffer
)

var labelNames = [...]string{
	labelAccept:          "ACCEPT",
	labelAcceptMultishot: "ACCEPT multishot",
	labelRecv:            "RECV",
	labelRecvProvided:    "RECV provided",
	labelRecvMultishot:   "RECV multishot",
	labelSend:            "SEND",
	labelSendFixed:       "SEND fixed",
	labelSendBundle:      "SEND bundle",
	labelSendmsg:         "SENDMSG",
	labelSendZC:          "SEND_ZC",
	labelPoll:            "POLL_ADD",
	labelOpen:            "OPENAT2",
	labelRead:            "READ",
	labelReadFixed:       "READ_FIXED",
	labelWrite:           "WRITE",
	labelWriteFixed:      "WRITE_FIXED",
	labelRecvNow:         "recv",
	labelSplice:          "SPLICE",
	labelClose:           "CLOSE",
	labelCancel:          "ASYNC_CANCEL",
	labelWake:            "READ eventfd",
	labelSendfile:        "sendfile",
	labelFileUpdate:      "io_uring_register files",
	labelNAPI:            "io_uring_register napi",
	labelMinWait:         "io_uring_enter min-wait",
	labelSharedBuffer:    "RECV incremental",
}

func (e *engine) Tally(counts map[string]uint64) {
	for what, n := range e.counts {
		counts[labelNames[what]] += n
	}
	counts["io_uring_enter"] += e.ring.Enters()
	e.results.Tally(counts)
}
