package main

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing/iotest"
)

func (c *soakClient) uploads() []soakAction {
	return []soakAction{
		{"PUTs", 4, c.putAndMove},
		{"PUTs that are cut off", 1, c.cutPUT},
		{"tus uploads that are cut off and resumed", 1, c.resumeTus},
	}
}

// newUpload returns the client's own name in the upload folder, and new content for it.
func (c *soakClient) newUpload() (path, content string) {
	path = fmt.Sprint("/up/", c.id)
	return path, soakContent(path, 2+rand.N(1<<(10+rand.N(13))))
}

// putAndMove sends a file with a length or without, and at times waits for 100 Continue.
func (c *soakClient) putAndMove() error {
	path, content := c.newUpload()
	request := c.newRequest("PUT", path, content)
	if rand.N(2) == 0 {
		request.ContentLength = -1
	}
	if rand.N(2) == 0 {
		request.Header.Set("Expect", "100-continue")
	}
	if _, err := c.exchange(request, 201, 204); err != nil {
		return err
	}
	moved := path + "-moved"
	if _, err := c.exchange(c.newRequest("MOVE", path, "", "Destination: "+moved), 201); err != nil {
		return err
	}
	if err := c.fetch(moved, content); err != nil {
		return err
	}
	_, err := c.exchange(c.newRequest("DELETE", moved, ""), 204)
	return err
}

var errClientLeft = errors.New("the client left")

// sendPart sends a request whose body ends before its last byte.
func (c *soakClient) sendPart(request *http.Request) error {
	open := request.GetBody
	request.GetBody = func() (io.ReadCloser, error) {
		whole, err := open()
		return io.NopCloser(io.MultiReader(io.LimitReader(whole, rand.N(request.ContentLength)), iotest.ErrReader(errClientLeft))), err
	}
	request.Body, _ = request.GetBody()
	_, err := c.exchange(request)
	if err == nil || !strings.Contains(err.Error(), errClientLeft.Error()) {
		return fmt.Errorf("a request that was cut off ended with %w", err)
	}
	return nil
}

// cutPUT wants the old file to stay whole.
func (c *soakClient) cutPUT() error {
	path, old := c.newUpload()
	if _, err := c.exchange(c.newRequest("PUT", path, old), 201, 204); err != nil {
		return err
	}
	_, content := c.newUpload()
	if err := c.sendPart(c.newRequest("PUT", path, content)); err != nil {
		return err
	}
	return c.fetch(path, old)
}

func (c *soakClient) resumeTus() error {
	const version, partType = "Tus-Resumable: 1.0.0", "Content-Type: application/offset+octet-stream"
	path, content := c.newUpload()
	name := base64.StdEncoding.EncodeToString([]byte(strings.TrimPrefix(path, "/up/")))
	created, err := c.exchange(c.newRequest("POST", "/up/", "", version, fmt.Sprint("Upload-Length: ", len(content)), "Upload-Metadata: filename "+name), 201)
	if err != nil {
		return err
	}
	location, err := url.Parse(created.Get("Location"))
	if err != nil {
		return err
	}
	patch := func(offset int) *http.Request {
		return c.newRequest("PATCH", location.RequestURI(), content[offset:], version, partType, fmt.Sprint("Upload-Offset: ", offset))
	}
	if err := c.sendPart(patch(0)); err != nil {
		return err
	}
	// The server may begin the request that was cut off only after a later one. That one then gets 409, and is tried again.
	for range 3 {
		var head http.Header
		if head, err = c.exchange(c.newRequest("HEAD", location.RequestURI(), "", version), 200); err != nil {
			return err
		}
		offset, _ := strconv.Atoi(head.Get("Upload-Offset"))
		if head, err = c.exchange(patch(offset), 204, 409); err != nil {
			return err
		}
		if head.Get("Upload-Offset") == strconv.Itoa(len(content)) {
			return c.fetch(path, content)
		}
	}
	return errors.New("each attempt to resume got 409")
}
