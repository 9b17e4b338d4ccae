package ring

import (
	"errors"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestRestrict(t *testing.T) {
	r := newTestRing(t, Options{Flags: SetupDisabled})
	must(t, r.Restrict(Restrictions{Ops: []Opcode{OpNop}, Flags: Link}))
	must(t, r.Enable())
	_, into := pipe(t)
	for want, prepare := range map[int32][]func(*SQE) *SQE{
		0: {(*SQE).Nop},
		failed(unix.EACCES): {
			func(s *SQE) *SQE { return s.Nop().Flags(Async) },
			func(s *SQE) *SQE { return s.Write(into, r.text("x"), -1, 0) },
		},
	} {
		for _, request := range prepare {
			request(r.SQE()).UserData(1)
			r.expect(results{1: want})
		}
	}
	wantErr(t, r.RegisterBuffers([][]byte{r.buffer(1)}), unix.EACCES)
	if r.Restrict(Restrictions{Ops: []Opcode{OpWrite}}) == nil {
		t.Error("the restrictions were replaced")
	}
}

// Before Linux 5.19 some of the register calls that these allow do not exist.
func TestRestrictAllowsTheRegisterCallsThatTheKernelHas(t *testing.T) {
	r := newTestRing(t, Options{Flags: SetupDisabled})
	must(t, r.RegisterFiles([]int32{-1}))
	wantErr(t, r.Restrict(Restrictions{Ops: []Opcode{255}}), unix.EINVAL)
	must(t, r.Restrict(Restrictions{Ops: []Opcode{OpNop}, Buffers: true, Files: true}))
	must(t, r.Enable())

	r.registerBuffers(r.buffer(1))
	must(t, r.UpdateFiles(0, []int32{int32(file(t, ""))}))
	_, err := r.Probe()
	wantErr(t, err, unix.EACCES)
}

func TestRestrictAllowsBufferRingsAndNAPI(t *testing.T) {
	r := newTestRing(t, Options{Flags: SetupDisabled})
	must(t, r.Restrict(Restrictions{BufferRings: true, NAPI: true}))
	must(t, r.Enable())
	err := r.RegisterNAPI(time.Microsecond, true)
	if errors.Is(err, unix.EOPNOTSUPP) {
		t.Skip("this kernel was built without busy polling")
	}
	needs(t, "NAPI polling", err)
	must(t, r.UnregisterNAPI())
	_, err = r.bufferRing(1, 1).Available()
	must(t, err)
}

func TestRestrictRequiresFlagsAndAllowsOtherRegistrations(t *testing.T) {
	r := newTestRing(t, Options{Flags: SetupDisabled})
	must(t, r.Restrict(Restrictions{Ops: []Opcode{OpNop}, Required: Async, Registrations: []uint8{registerProbe}}))
	must(t, r.Enable())
	wantErr(t, r.run(r.SQE().Nop()).Err(), unix.EACCES)
	r.result(r.SQE().Nop().Flags(Async))
}

func TestBPFFilter(t *testing.T) {
	r := newTestRing(t, Options{})
	// The program returns the low half of the user data.
	program := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, {Code: unix.BPF_RET | unix.BPF_A}}
	err := r.RegisterBPFFilter(OpNop, program, true)
	if errors.Is(err, unix.EACCES) {
		t.Skip("a filter needs CAP_SYS_ADMIN or no_new_privs")
	}
	needs(t, "BPF filters", err)
	r.SQE().Nop().UserData(0)
	r.SQE().Nop().UserData(1)
	r.SQE().Timeout(r.after(0)).UserData(2)
	r.expect(results{0: failed(unix.EACCES), 1: 0, 2: failed(unix.EACCES)})
}
