package acme

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/mholt/acmez/v3/acme"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/footprint"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/link"
)

type none = link.None

// Run runs the ACME process, and returns when its link closes.
func Run() error {
	// A terminal and pkill send these signals to the supervisor too, which acts on them.
	signal.Ignore(syscall.SIGINT, syscall.SIGHUP, syscall.SIGUSR2, syscall.SIGPIPE)
	_ = os.WriteFile("/proc/self/comm", []byte("ringserve"), 0) // The kernel has named the process "exe".
	syscall.Umask(0o022)
	socket, err := link.Socket(os.NewFile(linkFD, "link"))
	if err != nil {
		return errors.New("an ACME process can be started only by a serving process")
	}
	p := &process{program: footprint.Find(), linked: make(chan struct{}), opened: make(chan struct{})}
	handlers := link.Handlers{}
	callCheck.Handle(handlers, func(settings Settings) (none, error) { return none{}, check(settings) })
	callOpen.Handle(handlers, p.open)
	callBegin.Handle(handlers, func(retry bool) (none, error) {
		<-p.opened
		go p.renewer.run(retry, p.program.Trim)
		return none{}, nil
	})
	callRetry.Handle(handlers, func(none) (none, error) {
		<-p.opened
		p.renewer.requestRetry()
		return none{}, nil
	})
	p.link = link.New(socket, handlers)
	close(p.linked)
	<-p.link.Closed()
	return nil
}

type process struct {
	program footprint.Program

	link   *link.Link
	linked chan struct{} // It is closed once link is set.

	renewer *renewer
	opened  chan struct{} // It is closed once renewer is set.
}

func (p *process) open(settings Settings) (answer opened, err error) {
	<-p.linked
	problem, err := confine(settings)
	if err != nil {
		return answer, err
	}
	p.renewer, err = newRenewer(settings, server{p.link})
	problem = cmp.Or(problem, err)
	if problem != nil {
		answer.Problem = problem.Error()
	}
	for _, d := range p.renewer.domains {
		answer.Reports = append(answer.Reports, d.report())
	}
	close(p.opened)
	return answer, nil
}

// A server is the serving process, as the ACME process calls it. It implements acmez.Solver.
type server struct{ link *link.Link }

func (s server) Present(_ context.Context, c acme.Challenge) error {
	_, err := callPresent.CallWithin(callTimeout, s.link, challengeRequest{c.Type, c.Identifier.Value, c.Token, c.KeyAuthorization})
	return err
}

func (s server) CleanUp(context.Context, acme.Challenge) error {
	_, err := callWithdraw.CallWithin(callTimeout, s.link, none{})
	return err
}

// publish and agreed fail only if the serving process is gone or frozen.
func (s server) publish(r report)    { _, _ = callPublish.CallWithin(callTimeout, s.link, r) }
func (s server) agreed(terms string) { _, _ = callAgreed.CallWithin(callTimeout, s.link, terms) }
