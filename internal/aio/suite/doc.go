// Package suite holds the tests of the contract in package aio, which every
// engine must pass: the ring with and without each feature, epoll with either
// trigger, and the simulator.
package suite
