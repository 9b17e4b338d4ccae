package testenv

import (
	"errors"
	"os"
)

// WriteFile is os.WriteFile with mode 0644, for text. It does not copy the text, which may be large.
func WriteFile(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
