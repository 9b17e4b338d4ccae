package acme

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/link"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/status"
)

// A Manager is the serving process's side. It holds the certificates, and the challenge under way.
type Manager struct {
	settings  Settings
	log       *slog.Logger
	link      *link.Link // Nil if the ACME process could not be started.
	challenge atomic.Pointer[challenge]

	mu      sync.RWMutex
	domains map[string]*served
	problem string // It applies to every domain.
}

// served is what the serving process knows of a domain.
type served struct {
	certificate *tls.Certificate // Nil before the first.
	last        report
}

// NewManager returns a Manager that has no certificates until Start.
func NewManager(settings Settings) *Manager {
	m := &Manager{settings: settings, domains: map[string]*served{}}
	for _, name := range settings.Domains {
		m.domains[name] = &served{}
	}
	return m
}

// Start starts the ACME process, and takes the stored certificates from it. It must be called outside
// the sandbox. After an error the Manager still works, with whatever could be read. The log must not block.
func (m *Manager) Start(log *slog.Logger) (err error) {
	m.log = log
	handlers := link.Handlers{}
	callPublish.Handle(handlers, m.publish)
	callPresent.Handle(handlers, m.present)
	callWithdraw.Handle(handlers, m.withdraw)
	callAgreed.Handle(handlers, func(terms string) (none, error) {
		log.Info("making an ACME account, which agrees to the authority's terms of service", "terms", terms)
		return none{}, nil
	})
	m.link, err = spawn(handlers)
	if err != nil {
		return err
	}
	answer, err := callOpen.CallWithin(callTimeout, m.link, m.settings)
	if err != nil {
		m.link.Close()
		return fmt.Errorf("--acme: cannot start the process that gets certificates: %w", err)
	}
	for _, r := range answer.Reports {
		if _, _, err := m.store(r); err != nil {
			return err
		}
	}
	if answer.Problem != "" {
		return errors.New("--acme-storage: " + answer.Problem)
	}
	return nil
}

// Run lets the ACME process order certificates until ctx ends, and then ends the process. It returns
// sooner if the process has ended by itself. With retry, orders that have failed are tried again at once.
func (m *Manager) Run(ctx context.Context, retry bool) {
	if m.link == nil {
		return
	}
	defer m.link.Close()
	if _, err := callBegin.CallWithin(callTimeout, m.link, retry); err != nil {
		return
	}
	select {
	case <-ctx.Done():
	case <-m.link.Closed():
	}
}

// Retry has failed orders tried again, and the authority asked for advice. It does not wait for either.
func (m *Manager) Retry() {
	if m.link != nil {
		_, _ = callRetry.CallWithin(callTimeout, m.link, none{}) // Run notices a process that has ended.
	}
}

// SetProblem reports a problem for every domain.
func (m *Manager) SetProblem(problem string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.problem = problem
}

// store returns the domain's state before and after the report.
func (m *Manager) store(r report) (before, after served, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	d := m.domains[r.Domain]
	if d == nil {
		return before, after, errors.New("the configuration does not name it")
	}
	before = *d
	if r.Chain != "" && r.Chain != d.last.Chain {
		certificate, err := tls.X509KeyPair([]byte(r.Chain), []byte(r.Key))
		if err != nil {
			return before, after, err
		}
		d.certificate = &certificate
	}
	d.last = r
	return before, *d, nil
}

func (m *Manager) publish(r report) (none, error) {
	before, after, err := m.store(r)
	if err != nil {
		return none{}, err
	}
	if after.certificate != before.certificate {
		m.log.Info("got a certificate", "domain", r.Domain, "expires", after.certificate.Leaf.NotAfter)
	}
	if r.Problem != "" && (r.Problem != before.last.Problem || !r.NextOrder.Equal(before.last.NextOrder)) {
		message := "cannot get a certificate, so HTTPS fails for this name"
		if after.certificate != nil {
			message = "cannot renew or store a certificate, so the current one stays in use"
		}
		m.log.Error(message, "domain", r.Domain, "reason", r.Problem, "next-order", r.NextOrder.Truncate(time.Second))
	}
	return none{}, nil
}

// Certificate returns that of the name which the client asks for. A client that asks for another name,
// or for none, gets the first certificate there is.
func (m *Manager) Certificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	names := m.settings.Domains
	m.mu.RLock()
	defer m.mu.RUnlock()
	if name := serverName(hello); m.domains[name] != nil {
		names = []string{name}
	}
	for _, name := range names {
		if certificate := m.domains[name].certificate; certificate != nil {
			return certificate, nil
		}
	}
	return nil, fmt.Errorf("there is no certificate for %s yet", names[0])
}

// Status describes each domain, in the order of the flags.
func (m *Manager) Status() (all []status.Certificate) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for _, name := range m.settings.Domains {
		d := m.domains[name]
		c := status.Certificate{Domain: name, NextOrder: d.last.NextOrder, Problem: d.last.Problem}
		if m.problem != "" {
			c.Problem = m.problem
		}
		if d.certificate != nil {
			c.Expires = &d.certificate.Leaf.NotAfter
		}
		all = append(all, c)
	}
	return all
}
