package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/ringserve/ringserve/internal/testenv"
)

const (
	markupFile   = `<img src=x onerror="alert('x')"> 100% #é?.txt`
	markupFolder = `<b>"it's" & #1?`
	largeFile    = `<i>"large" 'é'.bin`
)

// An uploadPage is a browser on a server that has a base path, and is behind a proxy.
type uploadPage struct {
	*browser
	server *process
	proxy  *stallingProxy
}

func (f *fixture) serveUploadPage() *process {
	return f.ringserve("--upload=/up", "--min-free=0", "--webdav", "--base-path=/files", "--accounts", f.path("users.db")).serve()
}

// visit makes a folder for one case, and opens it. It returns the folder's name in the fixture.
func (u *uploadPage) visit(name string) string {
	u.t.Helper()
	folder := "root/up/" + markupFolder + "/" + name
	u.path(folder + "/x")
	u.open(u.proxy.URL + "/files/up/" + url.PathEscape(markupFolder) + "/" + name + "/")
	return folder
}

// The cases share one server and one browser, which are slow to start.
func TestTheUploadPageInChromium(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	u := &uploadPage{browser: f.browser()}
	f.path("root/up/x")
	f.withAda("users.db")
	u.server = f.serveUploadPage()
	u.proxy = newStallingProxy(t, u.server.address)
	for _, expected := range []string{"favicon.ico", "status of 4", "net::ERR_", "sandboxed", "CORS policy"} {
		u.allowError(expected)
	}

	u.visit("choose")
	u.await("#write button")
	u.screenshot("upload-stranger")
	u.follow("#sign-in-to-add a")
	u.submitForm(map[string]string{"name": "ada", "password": adaPassword})
	u.await("#write button", "Upload files", "Upload folder", "New folder")

	u.checkChoosingAndReplacing()
	u.checkFolders()
	u.checkCancelling()
	u.checkResumingAcrossARestart()
	u.checkResumingAfterAReload()
	u.checkKeyboard()
	u.checkSearch()
	u.checkPhone()
	u.expectOnlyRequestsTo(u.proxy.URL)
	u.checkUploadedScripts()
	u.checkAnotherOrigin()
}

func (u *uploadPage) checkChoosingAndReplacing() {
	folder := u.visit("choose")
	chooseAll := func(content string) {
		u.choose("#files", u.write("local/"+markupFile, content), u.write("local/b", content), u.write("local/empty", ""))
	}
	chooseAll("first")
	u.await("#outcome", "3 files uploaded.")
	u.await("tbody a", markupFile, "b", "empty")
	u.await("#uploads li bdi", markupFile, "b", "empty")
	u.await("#summary", "3 files · 10 B")

	u.choose("#files", u.write("local/"+markupFile, "second"))
	u.await("dialog[open] h2", "Replace “"+markupFile+"”?")
	u.awaitFocus("Skip")
	u.press(kb.Enter)
	u.await("#outcome", "1 skipped.")
	u.expectFile(folder+"/"+markupFile, "first")

	chooseAll("third")
	u.click("dialog[open] #for-all")
	u.screenshot("upload-replace")
	u.click("#accept")
	u.await("#outcome", "3 files uploaded.")
	u.expectFile(folder+"/"+markupFile, "third")
	u.expectFile(folder+"/b", "third")

	u.choose("#files", u.write("local/b", noise()[:2<<20])) // This one goes by tus.
	u.click("dialog[open] #accept")
	u.await("#outcome", "1 file uploaded.")
	u.expectFile(folder+"/b", noise()[:2<<20])

	u.choose("#files", u.write("local/a\tb", "refused"))
	u.await("#uploads .failed p", "This name cannot be used: it has a control character.")
	u.await("#uploads .failed bdi", "a[U+0009]b")
}

func (u *uploadPage) checkFolders() {
	const many = 110 // A browser reads a dropped folder 100 entries at a time.
	folder, local := u.visit("folders"), "local/"+markupFolder
	for i := range many {
		u.write(fmt.Sprint(local, "/many/", i), fmt.Sprint(i))
	}
	u.write(local+"/a/b/"+markupFile, "deep")
	u.write(local+"/.git/config", "left out")
	u.path(local + "/a/empty/x")
	u.drag([]input.DispatchDragEventType{"dragEnter", "dragOver"}, u.path(local))
	u.awaitTrue(`document.querySelector(".dropping")`)
	u.screenshot("upload-dragging")
	u.drag([]input.DispatchDragEventType{"drop"}, u.path(local))
	u.await("#outcome", "111 files uploaded, 1 empty folder made.")
	u.await("#dot-names", "Left out 1 name starting with a dot: “"+markupFolder+"/.git”.")
	u.await("tbody a", markupFolder+"/")
	u.await(".dropping")
	stored := folder + "/" + markupFolder
	for i := range many {
		u.expectFile(fmt.Sprint(stored, "/many/", i), fmt.Sprint(i))
	}
	u.expectFile(stored+"/a/b/"+markupFile, "deep")
	u.expectMissing(stored + "/.git")
	_, err := os.ReadDir(u.path(stored + "/a/empty"))
	u.must(err)

	u.choose("#folder", u.path(local+"/a"))
	u.await("tbody a", markupFolder+"/", "a/")
	u.expectFile(folder+"/a/b/"+markupFile, "deep")
}

// startStalled drops the large file in a new folder, and returns when the server has a part of it.
func (u *uploadPage) startStalled(name string) (folder string) {
	u.t.Helper()
	folder = u.visit(name)
	u.proxy.stall()
	u.drop(u.write("local/"+largeFile, noise()))
	u.awaitStaged(folder, stallAfter/2)
	return folder
}

// expectResumed checks the stored bytes, and that the last request did not send them all.
func (u *uploadPage) expectResumed(folder string) {
	u.t.Helper()
	u.await("#outcome", "1 file uploaded.")
	u.await("tbody a", largeFile)
	u.expectFile(folder+"/"+largeFile, noise())
	if offsets := u.proxy.patchOffsets(); offsets[len(offsets)-1] < stallAfter/2 {
		u.t.Errorf("the upload was sent from the offsets %v", offsets)
	}
	u.expectTrue("the browser keeps no record", "localStorage.length === 0")
}

func (u *uploadPage) checkCancelling() {
	folder := u.startStalled("cancel")
	u.awaitTrue(`/ of 12.0 MiB · .*B\/s/.test(document.getElementById("upload-detail").textContent)`)
	u.drop(u.write("local/small", "small"))
	u.await("#uploads .done bdi", "small")
	u.click("#new-folder")
	u.press("made" + kb.Enter)
	u.await("tbody a", "made/", "small")
	u.await("#uploads .sending bdi", largeFile)
	if !u.warnsOnLeaving() {
		u.t.Error("leaving during an upload gives no warning")
	}
	u.eachLook("upload-running", func() {})

	u.clickLabelled("Cancel " + largeFile)
	u.await("#outcome", "1 file uploaded, 1 cancelled.")
	u.awaitFocus("1 file uploaded, 1 cancelled")
	u.awaitStaged(folder, 0)
	u.expectMissing(folder + "/" + largeFile)
	if u.warnsOnLeaving() {
		u.t.Error("leaving gives a warning although nothing is under way")
	}
	u.proxy.breakStalled(u.server.address)
}

func (u *uploadPage) checkResumingAcrossARestart() {
	folder := u.startStalled("restart")
	u.clickLabelled("Pause " + largeFile)
	u.await("#outcome", "1 paused.")
	u.clickLabelled("Resume " + largeFile)
	u.awaitStaged(folder, stallAfter+1)

	u.server.signal(syscall.SIGKILL)
	<-u.server.exited
	u.proxy.breakStalled(u.server.address)
	u.await("#uploads .retrying p", "The server cannot be reached. Trying again…")
	u.server = u.serveUploadPage()
	u.proxy.breakStalled(u.server.address)
	u.expectResumed(folder)
}

func (u *uploadPage) checkResumingAfterAReload() {
	folder := u.startStalled("reload")
	u.eval("window.left = true, setTimeout(() => location.reload())")
	testenv.Eventually(u.t, "the browser asks whether to leave", func() bool {
		_, err := chromedp.Call(u.tab, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true})
		return err == nil
	})
	u.awaitTrue(`!window.left && document.readyState === "complete"`)
	u.proxy.breakStalled(u.server.address)
	u.await("#uploads .unfinished bdi", largeFile)
	u.screenshot("upload-unfinished")
	u.expectRecordOfVersion1(u.path("local/" + largeFile))
	u.choose("#files", u.path("local/"+largeFile))
	u.expectResumed(folder)
}

// A page of a later release must find what this one has stored.
func (u *uploadPage) expectRecordOfVersion1(path string) {
	info, err := os.Stat(path)
	u.must(err)
	want := fmt.Sprintf(`ringserve-resume-1 ["ada","/files/up/%%3Cb%%3E%%22it%%27s%%22%%20%%26%%20%%231%%3F/reload/",[%q],%d,%d] path,size,modified,url,sent,expires`,
		largeFile, info.Size(), info.ModTime().UnixMilli())
	if got := u.eval(`Object.entries(localStorage).map(([key, value]) => key + " " + Object.keys(JSON.parse(value)))`); got != want {
		u.t.Errorf("the browser has stored %s, want %s", got, want)
	}
}

func (u *uploadPage) checkKeyboard() {
	folder := "root/up/" + markupFolder + "/keys"
	u.write(folder+"/a.txt", "a")
	u.write(folder+"/z.txt", "z")
	u.must(os.Symlink("../a.txt", u.path(folder+"/linked/link")))
	u.visit("keys")
	for tabs := 0; u.eval("document.activeElement.id") != "new-folder" && tabs < 20; tabs++ {
		u.press(kb.Tab)
	}
	u.press(kb.Enter + "../x" + kb.Enter)
	u.await("#refusal", "A name cannot have a slash.")
	u.press(strings.Repeat(kb.Backspace, 4) + "linked" + kb.Enter)
	u.await("#refusal", "That name exists already.")
	u.press(kb.Escape)
	u.awaitFocus("New folder")
	u.press(kb.Enter + markupFolder + kb.Enter)
	u.awaitFocus(markupFolder + "/")
	u.await("#outcome", "Made the folder “"+markupFolder+"”.")

	u.press(kb.ArrowDown + kb.Delete)
	u.await("dialog[open] h2", "Delete the folder “linked” and all in it?")
	u.press(kb.Tab + kb.Enter)
	u.awaitTrue(`document.getElementById("refusal").textContent.includes("inks, devices and mount points are never")`)
	u.screenshot("upload-refusal")
	u.press(kb.Escape)
	u.awaitFocus("linked/")

	u.press(kb.ArrowDown + kb.Tab)
	u.awaitFocus("Rename a.txt")
	u.press(kb.Enter + strings.TrimSuffix(markupFile, ".txt") + kb.Enter) // The extension is not selected.
	u.awaitFocus(markupFile)
	u.expectFile(folder+"/"+markupFile, "a")

	u.press(kb.F2 + "z" + kb.Enter)
	u.await("dialog[open] h2", "Replace “z.txt”?")
	u.expectFile(folder+"/z.txt", "z")
	u.press(kb.Tab + kb.Enter)
	u.await("tbody a", markupFolder+"/", "linked/", "z.txt")
	u.awaitFocus("z.txt")
	u.expectFile(folder+"/z.txt", "a")

	u.press(kb.Delete + kb.Enter) // The focus starts on Cancel.
	u.awaitFocus("z.txt")
	u.expectFile(folder+"/z.txt", "a")
	u.press(kb.Delete + kb.Tab + kb.Enter)
	u.await("tbody a", markupFolder+"/", "linked/")
	u.awaitFocus("linked/")
	u.expectMissing(folder + "/z.txt")
}

func (u *uploadPage) checkSearch() {
	folder := "root/up/" + markupFolder + "/search"
	u.write(folder+"/note 1.txt", "1")
	u.write(folder+"/"+markupFolder+"/note 2.txt", "2")
	u.visit("search")
	u.press("/note")
	u.await("tbody a", "note 1.txt")
	u.pressWith(chromedp.ModifierShift, kb.Enter)
	u.awaitText("2 results")
	u.await("tbody a", "note 1.txt", markupFolder+"/note 2.txt")
	u.await("#write button")

	u.clickLabelled("Rename " + markupFolder + "/note 2.txt")
	u.press("note 3" + kb.Enter)
	u.awaitFocus(markupFolder + "/note 3.txt")
	u.expectFile(folder+"/"+markupFolder+"/note 3.txt", "2")
}

func (u *uploadPage) checkPhone() {
	u.path("root/up/" + markupFolder + "/phone/d/x")
	folder := u.visit("phone")
	u.emulate(320, 640, "light")
	u.choose("#files", u.write("local/"+markupFile, "x"), u.write("local/"+strings.Repeat("long", 30), "x"))
	u.await("#outcome", "2 files uploaded.")
	u.clickLabelled("Delete " + strings.Repeat("long", 30))
	u.awaitFocus("Cancel")
	u.expectTrue("the page fits the window", "document.documentElement.scrollWidth <= innerWidth")
	u.expectTrue("each button is large enough to touch", `[...document.querySelectorAll(":is(#write, #uploads, dialog, .actions) button:not([hidden])")]
		.every(button => button.offsetWidth >= 44 && button.offsetHeight >= 44)`)
	u.screenshot("upload-phone")
	u.click("#accept")
	u.await("tbody a", "d/", markupFile)
	u.expectMissing(folder + "/" + strings.Repeat("long", 30))
	u.emulate(1280, 700, "light")
}

func (u *uploadPage) checkUploadedScripts() {
	const script = `<script>document.documentElement.setAttribute("data-ran", "")</script>`
	pages := map[string]string{"a.html": "<!doctype html>" + script, "a.svg": `<svg xmlns="http://www.w3.org/2000/svg">` + script + "</svg>"}
	u.visit("scripts")
	uploaded := u.eval("location.href")
	u.choose("#files", u.write("local/a.html", pages["a.html"]), u.write("local/a.svg", pages["a.svg"]))
	u.await("tbody a", "a.html", "a.svg")
	for name, content := range pages {
		const outcome = `[document.documentElement.hasAttribute("data-ran"), origin]`
		u.write("root/"+name, content)
		if got := u.open(u.proxy.URL + "/files/" + name).eval(outcome); got != "true,"+u.proxy.URL {
			u.t.Errorf("the operator's own %s gives %s", name, got)
		}
		if got := u.open(uploaded + name).eval(outcome); got != "false,null" {
			u.t.Errorf("the uploaded %s gives %s", name, got)
		}
	}
}

// Another port is another origin of the same site, so the browser sends the cookie.
func (u *uploadPage) checkAnotherOrigin() {
	u.write("root/up/kept", "kept")
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<!doctype html>") }))
	defer other.Close()
	attempts := fmt.Sprintf(`(async folder => {
		const tus = {"Tus-Resumable": "1.0.0", "Upload-Length": 0, "Upload-Metadata": "filename " + btoa("posted")};
		for (const [name, options] of [["put", {method: "PUT", body: "x"}], ["made", {method: "MKCOL"}], ["", {method: "POST", headers: tus}], ["kept", {method: "DELETE"}]]) {
			await fetch(folder + name, {credentials: "include", ...options}).catch(() => {});
		}
		window.finished = true;
	})(%q)`, u.proxy.URL+"/files/up/")
	namesAfterAttemptsFrom := func(page string) []string {
		u.open(page).eval(attempts)
		u.awaitTrue("window.finished")
		return slices.DeleteFunc([]string{"put", "made", "posted", "kept"}, func(name string) bool {
			_, err := os.Stat(u.path("root/up/" + name))
			return err != nil
		})
	}
	if got := namesAfterAttemptsFrom(other.URL); !slices.Equal(got, []string{"kept"}) {
		u.t.Errorf("after another origin's requests there are %q", got)
	}
	if got := namesAfterAttemptsFrom(u.proxy.URL + "/files/"); !slices.Equal(got, []string{"put", "made", "posted"}) {
		u.t.Errorf("after the site's own requests there are %q", got)
	}
}
