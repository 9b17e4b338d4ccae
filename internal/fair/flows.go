package fair

import (
	"maps"
	"time"

	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/fifo"
)

// maxIdleFlows is how many flows a client may have before those without a transfer are dropped.
const maxIdleFlows = 8

// A RuleRate is the rate that a client gets over all its transfers under one rule, in place of the
// limits' ClientRate. A zero Rate stands for no rule.
type RuleRate struct {
	Rule control.RuleID
	Rate int64
}

// A flow is those of a client's transfers that are under one rate: the limits' ClientRate, or a rule's.
type flow struct {
	client    *client
	members   int
	ruleRate  int64 // It is zero for the limits' ClientRate.
	bucket    bucket
	share     float64 // Its ungranted share of the server's rate. It is negative after an overdraft.
	rateQueue rateQueue
	rateNode  rateNode
	lastGrant time.Duration
}

// clientPacing is a client's state for rate limiting.
type clientPacing struct {
	rateNode  rateNode
	ownFlow   flow
	ruleFlows map[RuleRate]*flow
}

// flowFor returns the client's flow for a rule's rate, or for the limits'.
func (c *client) flowFor(rate RuleRate) *flow {
	f := &c.ownFlow
	if rate.Rate > 0 && !c.key.exempt {
		f = c.ruleFlow(rate)
	}
	f.client, f.rateNode.flow, f.rateNode.parent = c, f, &c.rateNode
	return f
}

func (c *client) ruleFlow(rate RuleRate) *flow {
	if f := c.ruleFlows[rate]; f != nil {
		return f
	}
	if c.ruleFlows == nil {
		c.ruleFlows = map[RuleRate]*flow{}
	}
	if len(c.ruleFlows) >= maxIdleFlows {
		maps.DeleteFunc(c.ruleFlows, func(_ RuleRate, f *flow) bool { return f.members == 0 })
	}
	c.ruleFlows[rate] = &flow{ruleRate: rate.Rate}
	return c.ruleFlows[rate]
}

// A rateNode is a place in the tree that divides the server's rate. The root's children are networks,
// theirs are clients, and theirs are flows.
type rateNode struct {
	parent  *rateNode
	flow    *flow                 // It is set only in a leaf.
	waiting fifo.Queue[*rateNode] // The children beneath which a transfer waits.
	link    fifo.Link[*rateNode]
	room    float64 // How many more bytes the flows beneath it can take in this tick.
}

func (n *rateNode) startWaiting() {
	for ; n.parent != nil && !n.link.Queued(); n = n.parent {
		n.parent.waiting.Push(&n.link, n)
	}
}

func (n *rateNode) stopWaiting() {
	for ; n.link.Queued() && n.waiting.Len() == 0; n = n.parent {
		n.link.Leave()
	}
}

// measure sets the room of n and of every waiting node beneath it.
func (n *rateNode) measure(roomOf func(*flow) float64) {
	if n.flow != nil {
		n.room = roomOf(n.flow)
		return
	}
	n.room = 0
	for child := range n.waiting.All {
		child.measure(roomOf)
		n.room += child.room
	}
}

// divide splits bytes equally among n's waiting children, and so on down to the flows. What a child
// has no room for goes to its siblings. The caller must have called measure. give may end its flow's wait.
func (n *rateNode) divide(bytes float64, give func(f *flow, part float64)) {
	if n.flow != nil {
		give(n.flow, bytes)
		return
	}
	each, withRoom := bytes/float64(n.waiting.Len()), 0
	for child := range n.waiting.All {
		if child.room > each {
			withRoom++
		} else {
			bytes -= child.room
		}
	}
	if withRoom > 0 {
		each = bytes / float64(withRoom)
	}
	for child := range n.waiting.All {
		child.divide(min(each, child.room), give)
	}
}
