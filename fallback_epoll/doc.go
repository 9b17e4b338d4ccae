// Package epoll is the reactor engine of package conn, for where io_uring is old or blocked. Other
// programs do not import it: they choose it with conn.Config.
//
// It turns readiness into the same completions that the proactor gives. A send is tried at once, and
// waits for readiness only if the socket is full. A receive or an accept waits for readiness first.
// Whatever may wait for a disk goes to the lane that the operation names, and its result is signalled
// through an eventfd.
//
// In edge-triggered mode, a socket is registered once and the engine remembers whether it is readable.
// In level-triggered mode, interest is dropped only when an event finds no operation waiting. So a
// busy connection needs no epoll_ctl in either mode.
package epoll
