package conn

// SpendKernelKey counts n bytes as sent with the connection's key of kernel TLS.
func (c *Conn) SpendKernelKey(n int) { c.tls.sender.Count(n) }
