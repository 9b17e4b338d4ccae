package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/ringserve/ringserve/internal/testenv"
)

var screenshots = flag.String("screenshots", "", "save the browser tests' screenshots in this `folder`")

// browser is one tab of a Chromium that ends with its test. An error in its console, which
// is where exceptions, failed loads and breaches of a Content-Security-Policy go, fails the test.
type browser struct {
	*fixture
	tab context.Context

	mu                        sync.Mutex
	requests, errors, allowed []string
}

func (f *fixture) browser() *browser {
	f.t.Helper()
	testenv.Long(f.t, "starts a browser")
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(testenv.Program(f.t, "chromium")), chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.NoInheritEnv, chromedp.Env("PATH="+os.Getenv("PATH"), "HOME="+f.dir, "LC_ALL=C.UTF-8"),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-sync", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		// The first two are chromedp's own. The rest draw the browser's toolbar, at over half the CPU time of a start.
		chromedp.Flag("disable-features", "Translate,BlinkGenPropertyTrees,"+
			"WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,WebUIReloadButton,PreloadTopChromeWebUI"),
		chromedp.Flag("ignore-certificate-errors", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	})
	allocator, kill := chromedp.NewExecAllocator(context.Background(), options...)
	tab, closeTab := chromedp.NewContext(allocator)
	b := &browser{fixture: f, tab: tab}
	f.t.Cleanup(func() {
		closeTab()
		kill()
		b.reportErrors()
	})
	// The browser lives as long as the context that starts it, so this one can have no deadline.
	defer time.AfterFunc(waitTimeout, kill).Stop()
	f.must(chromedp.Listen(tab, b.record))
	return b
}

func (b *browser) record(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if !strings.HasPrefix(e.Request.URL, "data:") {
			b.requests = append(b.requests, e.Request.URL)
		}
	case *runtime.EventExceptionThrown:
		b.errors = append(b.errors, (&chromedp.ExceptionError{ExceptionDetails: e.ExceptionDetails}).Error())
	case *runtime.EventConsoleAPICalled:
		if e.Type == "error" || e.Type == "assert" {
			text := "console." + string(e.Type)
			for _, arg := range e.Args {
				text += " " + string(arg.Value) + arg.Description
			}
			b.errors = append(b.errors, text)
		}
	case *log.EventEntryAdded:
		if e.Entry.Level == "error" {
			b.errors = append(b.errors, e.Entry.Text+" "+e.Entry.URL)
		}
	}
}

// allowError makes the test ignore console errors whose text or URL contains part.
func (b *browser) allowError(part string) { b.allowed = append(b.allowed, part) }

func (b *browser) reportErrors() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, text := range b.errors {
		if !slices.ContainsFunc(b.allowed, func(part string) bool { return strings.Contains(text, part) }) {
			b.t.Errorf("in the browser's console: %s", text)
		}
	}
}

func inBrowser[T any](b *browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.tab, waitTimeout)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	b.must(err)
	return result
}

func (b *browser) open(url string) *browser {
	b.t.Helper()
	inBrowser(b, chromedp.Navigate(url))
	return b
}

func (b *browser) click(selector string) {
	b.t.Helper()
	inBrowser(b, chromedp.Click(chromedp.CSS(selector)))
}

func (b *browser) press(keys string) {
	b.t.Helper()
	b.pressWith(0, keys)
}

// pressWith types as a keyboard does: a key's text is part of its keydown event, so the page can prevent it.
// chromedp.KeyEvent sends the text apart, and so would submit a form on an Enter that the page has taken.
func (b *browser) pressWith(modifiers chromedp.Modifier, keys string) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.tab, waitTimeout)
	defer cancel()
	for _, key := range keys {
		events := kb.Encode(key)
		down, up := events[0], events[len(events)-1]
		down.Text = events[1].Text
		for _, event := range []*input.DispatchKeyEventParams{down, up} {
			event.Modifiers |= int64(modifiers)
			_, err := chromedp.Call(ctx, input.DispatchKeyEvent, *event)
			b.must(err)
		}
	}
}

// eval gives the value of a JavaScript expression as a string.
func (b *browser) eval(expression string) string {
	b.t.Helper()
	return inBrowser(b, chromedp.Evaluate[string]("String("+expression+")"))
}

// texts gives the text of each element that matches and is not hidden.
func (b *browser) texts(selector string) []string {
	b.t.Helper()
	return inBrowser(b, chromedp.Evaluate[[]string](
		fmt.Sprintf("[...document.querySelectorAll(%q)].filter(e => !e.closest('[hidden]')).map(e => e.textContent)", selector)))
}

// await waits until texts gives exactly want.
func (b *browser) await(selector string, want ...string) {
	b.t.Helper()
	for start := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		got := b.texts(selector)
		if slices.Equal(got, want) {
			return
		}
		if time.Since(start) > waitTimeout {
			b.t.Fatalf("%s shows %.200q, want %q", selector, got, want)
		}
	}
}

// emulate sets the size of the window, and the scheme to "light" or "dark".
func (b *browser) emulate(width, height int64, scheme string) {
	b.t.Helper()
	inBrowser(b, chromedp.EmulateViewport(width, height))
	_, err := chromedp.Call(b.tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	b.must(err)
}

// expectOnlyRequestsTo checks every request so far against the start of a URL.
func (b *browser) expectOnlyRequestsTo(prefix string) {
	b.t.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.requests) == 0 || slices.ContainsFunc(b.requests, func(url string) bool { return !strings.HasPrefix(url, prefix) }) {
		b.t.Errorf("want requests to %s alone, got %q", prefix, b.requests)
	}
}

// screenshot saves the whole page as NAME-ENGINE.png, if -screenshots is given.
func (b *browser) screenshot(name string) {
	b.t.Helper()
	if *screenshots != "" {
		b.must(os.MkdirAll(*screenshots, 0o755))
		b.must(os.WriteFile(filepath.Join(*screenshots, name+"-"+b.engine+".png"), inBrowser(b, chromedp.FullScreenshot(100)), 0o644))
	}
}
