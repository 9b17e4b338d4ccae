package servers

import (
	"net"
	"net/http"
)

// ServeFiles runs the server named "go": the standard library's file server.
func ServeFiles(addr, root, certificate string) error {
	if certificate != "" {
		return http.ListenAndServeTLS(addr, certificate, certificate, http.FileServer(http.Dir(root)))
	}
	return http.ListenAndServe(addr, http.FileServer(http.Dir(root)))
}

// ServeEcho runs the same server without HTTP, with a goroutine for each connection.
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
			// This avoids io.Copy, whose splice is slower for small messages.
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
