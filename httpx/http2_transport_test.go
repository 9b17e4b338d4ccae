package httpx_test

import (
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"github.com/ringserve/ringserve/conn"
)

// http1Tests do not run over HTTP/2. Every other test of eachEngine does.
var http1Tests = []string{
	// HTTP/2 has no request line, no HTTP/1.0, no chunks and no Connection field.
	"TestAbsoluteTargetReplacesHost", "TestHTTP10IsNeverChunked",
	"TestBadChunksAreRefusedAndClosed", "TestPersistenceFollowsVersionAndConnectionField", "TestClosingConnectionsCannotTakeEverySlot",

	// These send part of a head and expect 408. In HTTP/2 an unfinished field block is an error of the connection.
	"TestHeadTimeout", "TestHeadTimeoutStartsWithEachRequest",

	// An unread body ends an HTTP/1.1 connection, and only a stream in HTTP/2.
	"TestLingeringIsBounded",

	// A client that has half-closed can send no WINDOW_UPDATE, so it counts as gone.
	"TestHalfClosedClientGetsEverything", "TestAHalfClosedClientGetsASlowResponse",

	// Streams run in no order, and none waits in the input behind another.
	"TestAPipelinedRequestSeesWhatTheOneBeforeItChanged", "TestASmallMaxHeadDoesNotLowerTheDefaultMaxInput",

	// It counts the allocations of the whole process, and http2Conn allocates.
	"TestCachedFilesAllocateNothing",
}

// listed reports whether names has the test or one of its parents.
func listed(t *testing.T, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(t.Name()+"/", name+"/") })
}

// http2Transport gives a test TLS on one engine and h2c on the other, which takes half the time of
// all four pairs. The test's name decides which, so the suite as a whole covers all four.
func http2Transport(t *testing.T, engine conn.Engine) string {
	if (crc32.ChecksumIEEE([]byte(t.Name()))%2 == 0) == (engine == conn.Uring) {
		return overH2
	}
	return overH2C
}

func (f *fixture) isHTTP2() bool { return f.transport == overH2 || f.transport == overH2C }

// proto is the version as handlers and logs spell it.
func (f *fixture) proto() string {
	if f.isHTTP2() {
		return "HTTP/2.0"
	}
	return "HTTP/1.1"
}

// expressibleInHTTP2 reports whether http2Conn keeps what is wrong with a request. It drops
// the version and Transfer-Encoding, and always sends one :authority.
func expressibleInHTTP2(request string) bool {
	return strings.Contains(request, " HTTP/1.1\r\n") && strings.Count(request, "Host") == 1 && !strings.Contains(request, "Transfer-Encoding")
}

// expectEndOfHTTP1 follows a response after which HTTP/1.1 must close the connection and HTTP/2
// must keep it, such as one to a request whose body has not been read.
func (c *client) expectEndOfHTTP1(r *response) {
	c.t.Helper()
	if c.http2 == nil {
		r.closes()
		c.expectEnd()
		return
	}
	c.http2.skipBody()
	c.expectUsable()
	c.close()
}
