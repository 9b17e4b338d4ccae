package site

// A kind is a set of the sorts of entry that an index holds.
type kind uint16

const (
	accessRule kind = 1 << iota // It refuses clients, and selects by a prefix alone.
	limitRule                   // It hides names, or it refuses clients and selects by a pattern or a user agent.
	rightsRule                  // It names the users who may read or write.
	valueRule                   // It sets header fields or other values.
	anyRule                     // Every rule is also filed as this, if Config.Explains is set.
	internalRule
	protectedPrefix
	routePath
	mountPoint
	diskPlace
)

// An index is a tree with a node for each path segment. Each node is the index of the paths
// beneath it. The zero value is empty, and a nil index may be read.
type index[T any] struct {
	value T

	here, beneath kind // What was added at this node, and below it.
	size          int  // How many entries were added below it.

	// A single child needs no map. That saves memory and hashing on long paths.
	onlyName string
	only     *index[T]
	children map[string]*index[T]
}

// add returns the node of a path, which it creates if necessary, and records an entry there.
func (n *index[T]) add(path string, entry kind) *index[T] {
	for rest := []byte(path); len(rest) > 0; {
		var segment []byte
		segment, rest = cutSegment(rest)
		n.beneath |= entry
		n.size++
		child := n.child(segment)
		if child == nil {
			child = n.addChild(string(segment))
		}
		n = child
	}
	n.here |= entry
	return n
}

func (n *index[T]) addChild(name string) *index[T] {
	child := &index[T]{}
	switch {
	case n.children != nil:
		n.children[name] = child
	case n.only == nil:
		n.onlyName, n.only = name, child
	default:
		n.children = map[string]*index[T]{n.onlyName: n.only, name: child}
		n.onlyName, n.only = "", nil
	}
	return child
}

func (n *index[T]) child(segment []byte) *index[T] {
	switch {
	case n == nil:
		return nil
	case n.children != nil:
		return n.children[string(segment)]
	case n.onlyName == string(segment):
		return n.only
	}
	return nil
}

// next goes down by the first segment of path, and returns the rest of the path. The
// node is nil at the end of the path, and where nothing of a wanted kind is further down.
func (n *index[T]) next(path []byte, wanted kind) (_ *index[T], rest []byte) {
	if n == nil || n.beneath&wanted == 0 || len(path) == 0 {
		return nil, nil
	}
	segment, rest := cutSegment(path)
	return n.child(segment), rest
}

// find returns the node of a path, if that has an entry of a wanted kind at or beneath it.
func (n *index[T]) find(path []byte, wanted kind) *index[T] {
	for n != nil && len(path) > 0 {
		n, path = n.next(path, wanted)
	}
	if !n.holds(wanted) {
		return nil
	}
	return n
}

// covers reports whether path is at or beneath an entry of a wanted kind.
func (n *index[T]) covers(path []byte, wanted kind) bool {
	for ; n != nil; n, path = n.next(path, wanted) {
		if n.here&wanted != 0 {
			return true
		}
	}
	return false
}

// holds reports whether an entry of a wanted kind is at or beneath n.
func (n *index[T]) holds(wanted kind) bool { return n != nil && (n.here|n.beneath)&wanted != 0 }

// eachChild yields the children with their names, in no particular order.
func (n *index[T]) eachChild(yield func(string, *index[T]) bool) {
	if n == nil {
		return
	}
	if n.only != nil {
		yield(n.onlyName, n.only)
		return
	}
	for name, child := range n.children {
		if !yield(name, child) {
			return
		}
	}
}

// eachNode yields n and all the nodes beneath it, in no particular order.
func (n *index[T]) eachNode(yield func(*index[T]) bool) { n.visit(yield) }

func (n *index[T]) visit(yield func(*index[T]) bool) (more bool) {
	if n != nil && !yield(n) {
		return false
	}
	for _, child := range n.eachChild {
		if !child.visit(yield) {
			return false
		}
	}
	return true
}

func cutSegment(path []byte) (segment, rest []byte) {
	for i, c := range path { // Segments are too short to gain from bytes.IndexByte.
		if c == '/' {
			return path[:i], path[i+1:]
		}
	}
	return path, nil
}

// A pathSet is an index of places, each of which covers all that is beneath it.
type pathSet = index[struct{}]
