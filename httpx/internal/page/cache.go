package page

import (
	"html/template"
	"sync"
)

const (
	maxRenderings  = 2 // How many run at once.
	maxCacheMemory = 8 << 20
	cacheEntrySize = 256 // The memory of an entry, without its texts.
)

type markdownKey struct{ source, prefix string }

// A markdownCache renders each source once. Its key is the source itself, so no result is stale.
// When it is full, it starts again empty.
type markdownCache struct {
	slots chan struct{} // It holds a value for each rendering that runs.

	mu      sync.Mutex
	results map[markdownKey]func() template.HTML
	memory  int
}

var rendered = markdownCache{slots: make(chan struct{}, maxRenderings), results: map[markdownKey]func() template.HTML{}}

func (c *markdownCache) get(key markdownKey) template.HTML {
	c.mu.Lock()
	result := c.results[key]
	if result == nil {
		result = sync.OnceValue(func() template.HTML { return c.render(key) })
		c.results[key] = result
	}
	c.mu.Unlock()
	return result()
}

func (c *markdownCache) render(key markdownKey) template.HTML {
	c.slots <- struct{}{}
	defer func() { <-c.slots }()
	html := renderMarkdown(key.source, key.prefix)

	c.mu.Lock()
	defer c.mu.Unlock()
	c.memory += cacheEntrySize + len(key.source) + len(key.prefix) + len(html)
	if c.memory > maxCacheMemory {
		clear(c.results)
		c.memory = 0
	}
	return html
}
