package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"mime"
	"mime/multipart"
	"net/http"
	"strings"

	"github.com/ringserve/ringserve/internal/testenv"
)

func (c *soakClient) downloads() []soakAction {
	tree := c.soak.tree
	return []soakAction{
		{"small downloads", 12, func() error { return c.fetchFile(anyOf(tree.small)) }},
		{"large downloads", 1, func() error { return c.fetchFile(anyOf(tree.large)) }},
		{"ranges", 4, c.fetchRange},
		{"sets of ranges", 1, c.fetchRanges},
		{"downloads of replaced files", 6, c.fetchReplaced},
		{"downloads of an overwritten file", 1, c.fetchOverwritten},
		{"listings and searches", 1, c.fetchListing},
		{"resumed tars", 1, c.fetchTar},
		{"resumed zips", 1, c.fetchZip},
	}
}

// greedyActions are for a client that is always over its limits.
func (c *soakClient) greedyActions() []soakAction {
	return []soakAction{{"requests of clients over their limits", 1, func() error {
		file := anyOf(c.soak.tree.archived)
		response, err := c.do(c.newRequest("GET", file.path, ""), 200, 429)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode == http.StatusTooManyRequests {
			_, err := io.Copy(io.Discard, response.Body)
			return err
		}
		return expectBytes(file.path, response.Body, file.content())
	}}}
}

func (c *soakClient) fetchFile(file *soakFile) error { return c.fetch(file.path, file.content()) }

func (c *soakClient) fetchRange() error {
	file := anyOf(c.soak.tree.large)
	content := file.content()
	first := rand.N(len(content))
	last := min(first+rand.N(1<<rand.N(22)), len(content)-1)
	response, err := c.do(c.newRequest("GET", file.path, "", fmt.Sprintf("Range: bytes=%d-%d", first, last)), 206)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return expectBytes(fmt.Sprint(file.path, " from ", first), response.Body, content[first:last+1])
}

func (c *soakClient) fetchRanges() error {
	file := anyOf(c.soak.tree.large)
	content := file.content()
	var ranges, parts []string
	for i, step := 0, len(content)/8; i < 8; i++ {
		first, length := i*step+rand.N(1000), 1+rand.N(step/2>>rand.N(10))
		ranges, parts = append(ranges, fmt.Sprintf("%d-%d", first, first+length-1)), append(parts, content[first:first+length])
	}
	response, err := c.do(c.newRequest("GET", file.path, "", "Range: bytes="+strings.Join(ranges, ",")), 206)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, parameters, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	reader := multipart.NewReader(response.Body, parameters["boundary"])
	for i, want := range parts {
		part, err := reader.NextPart()
		if err == nil {
			err = expectBytes(file.path+" at "+ranges[i], part, want)
		}
		if err != nil {
			return err
		}
	}
	if _, err := reader.NextPart(); !errors.Is(err, io.EOF) {
		return fmt.Errorf("the parts do not end: %w", err)
	}
	return nil
}

// fetchReplaced wants one whole version, and none older than the one that was in place before the request.
func (c *soakClient) fetchReplaced() error {
	file := anyOf(c.soak.tree.replaced)
	before := file.size.Load()
	response, err := c.do(c.newRequest("GET", file.path, ""), 200)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.ContentLength < before {
		return fmt.Errorf("%s is stale: %d bytes, and it had %d", file.path, response.ContentLength, before)
	}
	return expectBytes(file.path, response.Body, soakContent(file.path, int(response.ContentLength)))
}

// fetchOverwritten allows a short file and a response that is cut, even before its head, but no wrong byte.
func (c *soakClient) fetchOverwritten() error {
	file := c.soak.tree.overwritten
	response, err := (&http.Client{Transport: c.transport, Timeout: soakTimeout}).Do(c.newRequest("GET", file.path, ""))
	if err != nil {
		return onlyTimeout(err)
	}
	defer response.Body.Close()
	got, err := testenv.Compare(response.Body, file.content())
	if response.StatusCode != http.StatusOK || !got.IsPrefix() {
		return fmt.Errorf("%s gives %s and %v", file.path, response.Status, got)
	}
	return onlyTimeout(err)
}

func (c *soakClient) fetchListing() error {
	target := anyOf([]string{"/small/", "/small/?json", "/?search=299", "/?search=299&json"})
	response, err := c.do(c.newRequest("GET", target, ""), 200)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err == nil && !bytes.Contains(text, []byte(`299"`)) {
		return fmt.Errorf("%s lacks a file", target)
	}
	return err
}

// fetchInTwoParts drops a download at a random byte, and resumes it as a browser does.
func (c *soakClient) fetchInTwoParts(target string) (*bytes.Buffer, error) {
	response, err := c.do(c.newRequest("GET", target, ""), 200)
	if err != nil {
		return nil, err
	}
	whole := bytes.NewBuffer(make([]byte, 0, response.ContentLength+bytes.MinRead))
	_, err = io.CopyN(whole, response.Body, rand.N(response.ContentLength))
	response.Body.Close()
	if err != nil {
		return nil, err
	}
	rest, err := c.do(c.newRequest("GET", target, "", fmt.Sprintf("Range: bytes=%d-", whole.Len()), "If-Range: "+response.Header.Get("ETag")), 206)
	if err != nil {
		return nil, err
	}
	defer rest.Body.Close()
	_, err = whole.ReadFrom(rest.Body)
	return whole, err
}

func (c *soakClient) fetchTar() error {
	whole, err := c.fetchInTwoParts("/set/?tar")
	if err != nil {
		return err
	}
	reader := tar.NewReader(whole)
	if _, err := reader.Next(); err != nil { // The folder comes first.
		return err
	}
	for _, file := range c.soak.tree.archived {
		_, err := reader.Next()
		if err == nil {
			err = expectBytes(file.path+" in the tar", reader, file.content())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// fetchZip also checks the CRCs, since archive/zip does so at the end of each member.
func (c *soakClient) fetchZip() error {
	whole, err := c.fetchInTwoParts("/set/?zip")
	if err != nil {
		return err
	}
	reader, err := zip.NewReader(bytes.NewReader(whole.Bytes()), int64(whole.Len()))
	if err != nil {
		return err
	}
	for _, file := range c.soak.tree.archived {
		member, err := reader.Open(file.path[1:])
		if err == nil {
			err = expectBytes(file.path+" in the zip", member, file.content())
		}
		if err != nil {
			return err
		}
	}
	return nil
}
