package main

import (
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/ringserve/ringserve/internal/testenv"
)

// haproxy starts one on a listener of the test's, and returns it as if it were a server.
func (f *fixture) haproxy(backend string) *process {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	f.must(err)
	defer listener.Close()
	file, err := listener.File()
	f.must(err)
	defer file.Close()
	config := "global\n maxconn 100\ndefaults\n timeout connect 5s\n timeout client 1m\n timeout server 1m\nlisten files\n bind fd@3\n" + backend + "\n"
	p := f.tool("haproxy", "-db", "-f", f.write("haproxy.cfg", config))
	p.cmd.ExtraFiles = append(p.cmd.ExtraFiles, file)
	p.network, p.address = "tcp", listener.Addr().String()
	return p.start()
}

func TestADownloadResumesOnAnotherReplica(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		big, published := noise()+noise()+noise(), time.Unix(1_700_000_000, 12345)
		var replicas []*process
		for _, name := range []string{"one", "two"} { // Each has its own copy, as rsync -a leaves it.
			f.must(os.Chtimes(f.write(name+"/big", big), published, published))
			replicas = append(replicas, f.ringserve("../"+name, "--trusted-proxy=127.0.0.1").serve())
		}
		balancer := f.haproxy(fmt.Sprintf(" mode http\n option forwardfor\n option redispatch 1\n balance first\n server one %s maxconn 10\n server two %s maxconn 10",
			replicas[0].address, replicas[1].address))

		cut := balancer.from("127.0.0.7").request("/big").response()
		start := make([]byte, 1<<20)
		_, err := io.ReadFull(cut.Body, start)
		f.must(err)
		serving := replicas[0].serving()
		replicas[0].signal(syscall.SIGKILL)
		testenv.Eventually(t, "the replica has gone", func() bool { return !alive(serving) })
		more, err := io.ReadAll(cut.Body)
		if err == nil {
			t.Fatal("the download was not cut")
		}

		have := string(start) + string(more)
		resumed := balancer.from("127.0.0.7").request("/big", fmt.Sprintf("Range: bytes=%d-", len(have)), "If-Range: "+cut.Header.Get("ETag")).response()
		rest, err := io.ReadAll(resumed.Body)
		f.must(err)
		f.write("out/big", have+string(rest))
		f.expectFile("out/big", big)
		replicas[1].stdout.await(t, `"GET /big HTTP/1.1" 206`)
		expectParts(t, replicas[1].stdout.String(), "127.0.0.7 ")
	})
}

func TestProxyProtocolFromHAProxy(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		certificate, flags := f.issue("a.test")
		p := f.ringserve(append(flags, "--listen=127.0.0.1:0", "--listen-tls=127.0.0.1:0", "--listen=unix:../socket",
			"--proxy-protocol", "--trusted-proxy=127.0.0.1,unix", "--deny=127.0.0.9", "--client-conns=1")...).serve()
		secure := bannerURL.FindAllStringSubmatch(p.stderr.String(), 3)[2][1]
		for i, server := range []string{p.address + " send-proxy", p.address + " send-proxy-v2", f.path("socket") + " send-proxy-v2"} {
			balancer, client := f.haproxy(" server one "+server), fmt.Sprint("127.0.1.", i+1)
			balancer.from(client).request("/ten", "X-Forwarded-For: 6.6.6.6").expect(200, ten)
			p.stdout.await(t, client+" - ")
			balancer.from(client).request("/ten").expect(429, "")
			balancer.from("127.0.0.9").request("/ten").expect(403, "")
		}
		f.haproxy(" server one "+secure+" send-proxy-v2").expectCertificate(certificate).request("/ten").expect(200, ten)

		_, _ = io.ReadAll(p.dial().request("/ten").in)
		p.stderr.await(t, "did not begin with a PROXY header")
		p.from("127.0.0.2").request("/ten").expect(200, ten)
		expectNoParts(t, p.stdout.String(), "6.6.6.6")
	})
}
