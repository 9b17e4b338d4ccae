package sign

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

// Command is "ringserve sign".
type Command struct {
	Path       string        `arg:"" help:"The path on the server, not encoded. End a folder's with ?tar for its archive."`
	SecretFile string        `required:"" placeholder:"FILE" help:"The server's --secret-file."`
	Config     string        `placeholder:"FILE" shared:"" help:"Take --secret-file from the server's TOML file."`
	Recursive  bool          `help:"Sign a folder with all the files beneath it."`
	Expires    time.Duration `placeholder:"TIME" default:"1h" min:"1s" max:"3650d" help:"How long a download can begin or resume."`
}

// Help implements kong.HelpProvider.
func (*Command) Help() string {
	return `Examples:

	ringserve sign '/private/a b.iso' --secret-file secret --expires 7d
	ringserve sign /private/photos/ --recursive --secret-file secret
	ringserve sign '/private/photos/?tar' --config /etc/ringserve/ringserve.toml`
}

func (c *Command) Run() error {
	if strings.Contains(c.Path, "://") || slices.Contains(strings.Split(c.Path, "/"), "..") {
		return errors.New(`sign: give the path alone, with no host and no "..", such as /private/big.iso`)
	}
	secret, err := ReadSecret(c.SecretFile)
	if err != nil {
		return err
	}
	if warning := secret.Warning(); warning != "" {
		fmt.Fprintln(os.Stderr, "Warning:", warning)
	}
	link, note, err := secret.linkFor(c.Path, c.Recursive, time.Now().Add(c.Expires))
	if err != nil {
		return err
	}
	if note != "" {
		fmt.Fprintln(os.Stderr, "ringserve:", note)
	}
	_, err = fmt.Println(link)
	return err
}
