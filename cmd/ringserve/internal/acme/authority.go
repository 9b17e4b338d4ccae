package acme

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/mholt/acmez/v3"
	"github.com/mholt/acmez/v3/acme"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
)

const (
	requestTimeout = 30 * time.Second
	adviceTimeout  = 30 * time.Second
	orderTimeout   = 5 * time.Minute

	maxResponseSize = 256 << 10
)

// An authority makes the requests to one ACME directory. It is for one goroutine.
type authority struct {
	settings  Settings
	storage   storage
	server    server
	transport *transport
}

func newAuthority(settings Settings, storage storage, server server) *authority {
	return &authority{settings, storage, server, &transport{Transport: http.Transport{Proxy: http.ProxyFromEnvironment}}}
}

// newClient is called for each order, because a client never reads the directory again. A new one
// reads it once the library's own copy is 12 hours old.
func (a *authority) newClient() *acmez.Client {
	solvers := map[string]acmez.Solver{acme.ChallengeTypeTLSALPN01: a.server}
	if a.settings.HTTP {
		solvers[acme.ChallengeTypeHTTP01] = a.server
	}
	return &acmez.Client{ChallengeSolvers: solvers, Client: &acme.Client{
		Directory: a.settings.Directory, UserAgent: "ringserve/" + cli.Version(),
		HTTPClient: &http.Client{Transport: a.transport, Timeout: requestTimeout},
	}}
}

// A failure is why an order failed.
type failure struct {
	error
	outage     bool          // The authority could not be reached, or had an error of its own.
	retryAfter time.Duration // How long the authority has asked to wait, or zero.
}

// order gets a certificate, with a new key.
func (a *authority) order(domain string, replaced *x509.Certificate) (record, *failure) {
	ctx, cancel := context.WithTimeout(context.Background(), orderTimeout)
	defer cancel()
	defer a.transport.CloseIdleConnections()
	a.transport.lastStatus, a.transport.retryAfter = 0, 0
	issued, err := a.obtain(ctx, domain, replaced)
	if err == nil {
		return issued, nil
	}
	_, unreachable := errors.AsType[*url.Error](err)
	if problem, ok := errors.AsType[acme.Problem](err); ok {
		err = problem // The library's own additions are of no use to an operator.
	}
	return record{}, &failure{
		error:  fmt.Errorf("%.1000s", err.Error()),
		outage: unreachable || a.transport.lastStatus >= http.StatusInternalServerError, retryAfter: a.transport.retryAfter,
	}
}

func (a *authority) obtain(ctx context.Context, domain string, replaced *x509.Certificate) (record, error) {
	client := a.newClient()
	account, err := a.findAccount(ctx, client)
	if err != nil {
		return record{}, err
	}
	key, keyPEM, err := newKey()
	if err != nil {
		return record{}, err
	}
	request, err := acmez.NewCSR(key, []string{domain})
	if err != nil {
		return record{}, err
	}
	parameters, err := acmez.OrderParametersFromCSR(account, request)
	if err != nil {
		return record{}, err
	}
	parameters.Replaces = replaced
	chains, err := client.ObtainCertificate(ctx, parameters)
	if err != nil {
		return record{}, err
	}
	issued := record{Key: keyPEM}
	if len(chains) > 0 {
		issued.Chain = string(chains[0].ChainPEM)
	}
	if err := issued.parse(domain); err != nil {
		return record{}, fmt.Errorf("the authority sent a certificate that cannot be used: %w", err)
	}
	return issued, nil
}

// findAccount registers the stored key. An authority that knows the key returns its account (RFC 8555, section 7.3.1).
func (a *authority) findAccount(ctx context.Context, client *acmez.Client) (account acme.Account, err error) {
	directory, err := client.GetDirectory(ctx)
	if err != nil {
		return account, err
	}
	key, err := a.storage.readAccountKey()
	if key == nil && err == nil {
		key, err = a.storage.createAccountKey()
		if err == nil && directory.Meta != nil && directory.Meta.TermsOfService != "" {
			a.server.agreed(directory.Meta.TermsOfService)
		}
	}
	if err != nil {
		return account, err
	}
	var contact []string
	if a.settings.Email != "" {
		contact = []string{"mailto:" + a.settings.Email}
	}
	account, err = client.NewAccount(ctx, acme.Account{PrivateKey: key, Contact: slices.Clone(contact), TermsOfServiceAgreed: true})
	// An account that exists already ignores the request's fields. Its contact cannot be compared with
	// ours, because the library keeps ours if the response has none.
	if err == nil && contact != nil && a.transport.lastStatus != http.StatusCreated {
		_, err = client.UpdateAccount(ctx, acme.Account{PrivateKey: key, Contact: contact, Location: account.Location})
	}
	return account, err
}

// advise asks when a certificate should be renewed.
func (a *authority) advise(leaf *x509.Certificate) (acme.RenewalInfo, error) {
	ctx, cancel := context.WithTimeout(context.Background(), adviceTimeout)
	defer cancel()
	defer a.transport.CloseIdleConnections()
	return a.newClient().GetRenewalInfo(ctx, leaf)
}

// A transport bounds the size of responses, and notes what the library's errors leave out.
type transport struct {
	http.Transport
	lastStatus int
	retryAfter time.Duration
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.Transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	t.lastStatus = response.StatusCode
	if t.lastStatus >= http.StatusBadRequest {
		t.retryAfter = max(t.retryAfter, parseRetryAfter(response.Header.Get("Retry-After")))
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxResponseSize)
	return response, nil
}

// parseRetryAfter returns zero for a value that is neither seconds nor a date.
func parseRetryAfter(value string) time.Duration {
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(value); err == nil {
		return time.Until(date)
	}
	return 0
}
