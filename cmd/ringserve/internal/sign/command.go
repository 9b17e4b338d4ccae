// Package sign is the command that prints a signed link. It also reads the file of the secret.
package sign

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/ringserve/ringserve/httpx"
)

// Command is "ringserve sign".
type Command struct {
	Path       string        `arg:"" help:"The path on the server, not encoded. End a folder's with ?tar for its archive."`
	SecretFile string        `required:"" placeholder:"FILE" help:"The server's --secret-file."`
	Config     string        `placeholder:"FILE" shared:"" help:"Take --secret-file from the server's TOML file."`
	Recursive  bool          `help:"Sign a folder with all the files beneath it."`
	Upload     bool          `help:"Sign a link that creates this file by PUT. It neither replaces nor reads one."`
	Expires    time.Duration `placeholder:"TIME" default:"1h" min:"1s" max:"3650d" help:"How long a transfer can begin or resume."`
	Name       string        `placeholder:"NAME" help:"The name that the download is saved under."`
	BaseURL    string        `name:"base-url" placeholder:"URL" help:"Print this before the link, such as https://example.org/files."`
}

func (c *Command) Run() error {
	base, err := parseBaseURL(c.BaseURL)
	if err != nil {
		return err
	}
	secret, err := ReadSecret(c.SecretFile)
	if err != nil {
		return err
	}
	if warning := Warning(secret); warning != "" {
		fmt.Fprintln(os.Stderr, "Warning:", warning)
	}
	signer, err := httpx.NewSigner(secret)
	if err != nil {
		return err
	}
	path, archive := strings.CutSuffix(c.Path, "?tar")
	if c.Recursive && archive {
		return errors.New("sign: a link made with --recursive includes the archive; leave out ?tar")
	}
	link, err := signer.Sign(httpx.Link{Path: path, Expires: time.Now().Add(c.Expires), Recursive: c.Recursive, Archive: archive, Name: c.Name, Upload: c.Upload})
	if err != nil {
		return fmt.Errorf("sign: %w", err)
	}
	if !c.Recursive && !archive && strings.HasSuffix(path, "/") {
		fmt.Fprintln(os.Stderr, "ringserve: this link shows the folder's listing, but not its files; add --recursive for those")
	}
	_, err = fmt.Println(base + link)
	return err
}

// parseBaseURL returns the encoded text that goes before a link.
func parseBaseURL(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	base, err := url.Parse(text)
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Hostname() == "" || strings.ContainsAny(text, "?#") {
		return "", fmt.Errorf("--base-url: %q is not an http or https URL without a query; write one such as https://example.org/files", text)
	}
	return strings.TrimRight(base.String(), "/"), nil
}
