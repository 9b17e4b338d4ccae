package ring

import "unsafe"

// Probe is the set of operations that a kernel has.
type Probe struct {
	supported [4]uint64
}

// Supports reports whether the kernel has the operation. It says nothing of
// the operation's variants.
func (p Probe) Supports(op Opcode) bool {
	return p.supported[op/64]&(1<<(op%64)) != 0
}

// Probe asks the kernel which operations it has.
func (r *Ring) Probe() (Probe, error) {
	var reply probeReply
	if _, err := r.register("probe", registerProbe, unsafe.Pointer(&reply), len(reply.ops)); err != nil {
		return Probe{}, err
	}
	var p Probe
	for op, info := range reply.ops {
		if info.flags&probeSupported != 0 {
			p.supported[op/64] |= 1 << (op % 64)
		}
	}
	return p, nil
}
