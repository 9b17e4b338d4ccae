package servers

import (
	"net"
	"net/http"
)

// ServeFiles is the contestant "go": the standard library's file server.
func ServeFiles(addr, root, certificate string) error {
	if certificate != "" {
		return http.ListenAndServeTLS(addr, certificate, certificate, http.FileServer(http.Dir(root)))
	}
	return http.ListenAndServe(addr, http.FileServer(http.Dir(root)))
}

// ServeEcho is the same contestant without HTTP: a goroutine for each connection.
func ServeEcho(addr string) error {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	for {
		c, err := listener.Accept()
		if err != nil {
			return err
		}
		go func() {
			defer c.Close()
			// Not io.Copy, whose splice is slower for small messages.
			for buf := make([]byte, 4096); ; {
				n, err := c.Read(buf)
				if err != nil {
					return
				}
				if _, err := c.Write(buf[:n]); err != nil {
					return
				}
			}
		}()
	}
}
