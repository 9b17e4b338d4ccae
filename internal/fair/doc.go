// Package fair shares a server between clients rather than connections: bandwidth,
// transfer slots, quotas, the numbers of connections, requests and repeats, and bans. It does no I/O.
//
// One [Table] serves all loops, under a lock, and is told the time. Each loop reaches it
// through its own [Limiter]. A connection has a [Seat], which counts towards its client's
// connections. A transfer has a [Ticket], which holds its quota, its slot and its rate.
// Without limits neither touches the table, so a request takes no lock.
package fair
