package dav

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// These limit a request's XML.
const (
	maxBody     = 64 << 10
	maxDepth    = 16
	maxElements = 256
	maxNames    = 16 << 10 // The bytes of all names with their namespaces, which an answer repeats for each file.
)

const (
	namespace      = "DAV:"
	xmlNamespace   = "http://www.w3.org/XML/1998/namespace"
	xmlnsNamespace = "http://www.w3.org/2000/xmlns/"
)

var (
	// ErrMalformed is wrapped by the errors for a body or a field that cannot be understood.
	ErrMalformed = errors.New("the WebDAV request is not valid")

	ErrTooLarge = fmt.Errorf("a WebDAV request may have at most %d bytes of XML", maxBody)
)

func malformed(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrMalformed, fmt.Sprintf(format, args...))
}

func davName(local string) xml.Name { return xml.Name{Space: namespace, Local: local} }

// An element is part of a request's XML.
type element struct {
	name     xml.Name
	attrs    []xml.Attr
	text     []byte // All that it holds, with its children's.
	offset   int    // Where its text starts in its parent's.
	children []*element
}

// child returns the first child with a name of WebDAV's own, or nil. e may be nil.
func (e *element) child(local string) *element {
	if e != nil {
		if i := slices.IndexFunc(e.children, func(c *element) bool { return c.name == davName(local) }); i >= 0 {
			return e.children[i]
		}
	}
	return nil
}

// readDocument returns a body's root element, which must have the given name. It returns nil for an empty body.
func readDocument(body io.Reader, root string) (*element, error) {
	data, err := io.ReadAll(io.LimitReader(body, maxBody+1))
	switch {
	case err != nil:
		return nil, malformed("its body is incomplete")
	case len(data) > maxBody:
		return nil, ErrTooLarge
	case len(bytes.TrimSpace(data)) == 0:
		return nil, nil
	}
	decoder := xml.NewDecoder(transform.NewReader(bytes.NewReader(data), unicode.BOMOverride(transform.Nop)))
	decoder.CharsetReader = func(charset string, decoded io.Reader) (io.Reader, error) {
		if !strings.EqualFold(charset, "utf-16") && !strings.EqualFold(charset, "us-ascii") {
			return nil, errors.New("it must be UTF-8 or UTF-16")
		}
		return decoded, nil
	}
	document, err := readElements(decoder)
	if err != nil {
		return nil, malformed("%v", err)
	}
	if len(document.children) != 1 || document.child(root) == nil {
		return nil, malformed("its body must be one %s element in the namespace %s", root, namespace)
	}
	return document.child(root), nil
}

func readElements(decoder *xml.Decoder) (document *element, err error) {
	open, declared := []*element{{}}, map[string]bool{"": true, xmlNamespace: true}
	for count, nameBytes := 0, 0; ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return open[0], nil
		} else if err != nil {
			return nil, err
		}
		switch token := token.(type) {
		case xml.StartElement:
			count, nameBytes = count+1, nameBytes+len(token.Name.Space)+len(token.Name.Local)
			for _, a := range token.Attr {
				nameBytes += len(a.Name.Space) + len(a.Name.Local)
				if isDeclaration(a) {
					declared[a.Value] = true
				}
			}
			if len(open) > maxDepth || count > maxElements || nameBytes > maxNames {
				return nil, fmt.Errorf("its XML may be %d deep, with %d elements and %d bytes of names", maxDepth, maxElements, maxNames)
			}
			if !hasValidNames(token, declared) {
				return nil, fmt.Errorf("the element %q breaks the rules of XML namespaces", token.Name.Local)
			}
			parent := open[len(open)-1]
			e := &element{name: token.Name, attrs: slices.DeleteFunc(token.Attr, isDeclaration), offset: len(parent.text)}
			parent.children, open = append(parent.children, e), append(open, e)
		case xml.EndElement:
			open = open[:len(open)-1]
		case xml.CharData:
			if len(open) == 1 && len(bytes.TrimSpace(token)) > 0 {
				return nil, errors.New("its XML has text outside the root element")
			}
			for _, e := range open[1:] {
				e.text = append(e.text, token...)
			}
		case xml.Directive:
			return nil, errors.New("its XML may not have a DOCTYPE")
		}
	}
}

func isDeclaration(a xml.Attr) bool {
	return a.Name.Space == "xmlns" || a.Name == xml.Name{Local: "xmlns"}
}

// hasValidNames refuses what encoding/xml accepts and XML does not. That package gives an undeclared prefix as the namespace.
func hasValidNames(start xml.StartElement, declared map[string]bool) bool {
	isValid := func(name xml.Name) bool {
		_, err := xml.NewDecoder(strings.NewReader("<" + name.Local + "/>")).Token()
		return err == nil && !strings.Contains(name.Local, ":") && declared[name.Space] && name.Space != xmlnsNamespace
	}
	seen := map[xml.Name]bool{}
	for _, a := range start.Attr {
		isEmptyPrefix := a.Name.Space == "xmlns" && a.Value == ""
		if seen[a.Name] || isEmptyPrefix || !isDeclaration(a) && !isValid(a.Name) {
			return false
		}
		seen[a.Name] = true
	}
	return isValid(start.Name) && start.Name.Space != xmlNamespace
}
