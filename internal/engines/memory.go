package engines

import "github.com/ringserve/ringserve/internal/aio/host"

// Memory is a real engine's Memory, for what must be sized before there is an engine.
func Memory() int64 { return new(host.Immediate).Memory() }
