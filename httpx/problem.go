package httpx

// A continuation is an outcome for bridge.Resume. The loop runs it when the handler has returned.
type continuation func(*exchange)
