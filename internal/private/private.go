// Package private lets an exported type carry a value that only this module can reach.
// The value is typed, and is no part of the exported API, so it is no promise.
//
// The type embeds a Value under an unexported alias:
//
//	type internals = private.Value[control.Server]
//	type Server struct{ internals }
package private

// A Value holds a T. It has no exported method, so embedding it exports nothing.
type Value[T any] struct{ value T }

func (v *Value[T]) pointer() *T { return &v.value }

// A Holder is a type that embeds a Value.
type Holder[T any] interface{ pointer() *T }

// Get returns the value that holder carries.
func Get[T any](holder Holder[T]) T { return *holder.pointer() }

// Set replaces the value that holder carries.
func Set[T any](holder Holder[T], value T) { *holder.pointer() = value }
