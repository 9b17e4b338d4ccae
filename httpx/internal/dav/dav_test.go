package dav

import (
	"encoding/xml"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/text/encoding/unicode"
)

func propfind(properties string) string {
	return `<propfind xmlns="DAV:"><prop>` + properties + `</prop></propfind>`
}

func TestXMLIsBounded(t *testing.T) {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(`<?xml version="1.0" encoding="UTF-16"?>` + propfind("<a/>"))
	for body, want := range map[string]error{
		"\ufeff" + propfind("<a/>"):            nil,
		wide:                                   nil,
		propfind(strings.Repeat(" ", maxBody)): ErrTooLarge,
		propfind(strings.Repeat("<a/>", maxElements)):                                ErrMalformed,
		propfind(strings.Repeat("<a>", maxDepth) + strings.Repeat("</a>", maxDepth)): ErrMalformed,
		propfind(`<a xmlns="` + strings.Repeat("n", maxNames) + `"/>`):               ErrMalformed,
		propfind(`<a:1 xmlns:a="n"/>`):                                               ErrMalformed,
		propfind(`<xml:a/>`):                                                         ErrMalformed,
		`<!DOCTYPE a [<!ENTITY b "c">]>` + propfind(""):                              ErrMalformed,
		`<propfind><allprop/></propfind>`:                                            ErrMalformed,
	} {
		if _, err := ReadQuery(strings.NewReader(body)); !errors.Is(err, want) {
			t.Errorf("%.80q: got %v, want %v", body, err, want)
		}
	}
}

func TestIf(t *testing.T) {
	states := map[string]State{"": {ETag: `"e"`, Locks: []Lock{{Token: "t"}}}, "/b": {ETag: `"b"`}}
	for text, want := range map[string]bool{
		``: true, `(<t>)`: true, `(<u>)`: false, `(<t> ["e"])`: true, `(<t> ["b"])`: false, `(<u>) (NOT <DAV:no-lock>)`: true,
		`</b> (<t>)`: false, `</b> (<t>) (["b"])`: true, `(Not["e"])`: false,
	} {
		if field, err := ParseIf(text); err != nil || field.Holds(func(url string) State { return states[url] }) != want {
			t.Errorf("%s: want %v, error %v", text, want, err)
		}
	}
	for _, text := range []string{`()`, `(<t>`, `<t>`, `(t)`, `(Not)`, `(<t>) x`, `(<>)`, strings.Repeat(`(<t>)`, maxConditions+1)} {
		if _, err := ParseIf(text); !errors.Is(err, ErrMalformed) {
			t.Errorf("%.40s: got %v", text, err)
		}
	}
}

func TestLocksAreBoundedInNumberAndTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		locks := NewLocks()
		take := func(l Lock, want error) {
			t.Helper()
			if _, err := locks.Take(l, ParseTimeout("Second-4100000000")); !errors.Is(err, want) {
				t.Fatalf("%v: got %v, want %v", l, err, want)
			}
		}
		for i := range maxUserLocks {
			take(Lock{Place: fmt.Sprint("/a/", i), User: "ada"}, nil)
		}
		take(Lock{Place: "/b", User: "ada"}, ErrTooManyLocks)
		take(Lock{Place: "/a", User: "lin", Deep: true}, ErrLocked)
		for range maxShared {
			take(Lock{Place: "/b", User: "lin", Shared: true}, nil)
		}
		take(Lock{Place: "/b", User: "lin", Shared: true}, ErrTooManyLocks)
		time.Sleep(maxTimeout)
		if !locks.Allows(Holder{}, "/a", true, true) {
			t.Error("an expired lock still blocks")
		}
		take(Lock{Place: "/a", User: "ada", Deep: true}, nil)
	})
}

// Clients keep tokens across an upgrade, so this one must stay readable.
func TestAReleasedTokenIsUnderstood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const released = "opaquelocktoken:01020304-0506-8103-8708-090a8c5e2fa0"
		locks := NewLocks()
		if l, found := locks.Lost(released, "/srv/up/d/file"); !found || l != (Lock{Token: released, Place: "/srv/up/d", Shared: true, Deep: true}) {
			t.Errorf("got %v, %v", l, found)
		}
		time.Sleep(maxTimeout + time.Second)
		if _, found := locks.Lost(released, "/srv/up/d"); found {
			t.Error("the token outlasts the longest lock")
		}
	})
}

// Each repeat of lockdiscovery would repeat every lock in the answer, which is built in memory.
func TestARepeatedPropertyIsAnsweredOnce(t *testing.T) {
	query, err := ReadQuery(strings.NewReader(propfind(strings.Repeat("<lockdiscovery/><getetag/>", 100))))
	if want := []xml.Name{davName("lockdiscovery"), davName("getetag")}; err != nil || !slices.Equal(query.names, want) {
		t.Errorf("got %d names and %v, want %v", len(query.names), err, want)
	}
}

func TestXMLMustBeWellFormed(t *testing.T) {
	for body, want := range map[string]error{
		"\n" + propfind("<a/>") + "\r\n":                          nil,
		propfind(`<a xmlns="" xml:lang="en"/>`):                   nil,
		propfind(`<p:a p:b="" b="" xmlns:p="n"/>`):                nil,
		"text" + propfind("<a/>"):                                 ErrMalformed,
		propfind("<a/>") + "text":                                 ErrMalformed,
		propfind(`<a b="" b=""/>`):                                ErrMalformed,
		propfind(`<a p:b="" q:b="" xmlns:p="n" xmlns:q="n"/>`):    ErrMalformed,
		propfind(`<p:a/>`):                                        ErrMalformed,
		propfind(`<a p:b=""/>`):                                   ErrMalformed,
		propfind(`<a p:1="" xmlns:p="n"/>`):                       ErrMalformed,
		propfind(`<a ` + strings.Repeat("b", maxNames) + `=""/>`): ErrMalformed,
	} {
		if _, err := ReadQuery(strings.NewReader(body)); !errors.Is(err, want) {
			t.Errorf("%.120q: got %v, want %v", body, err, want)
		}
	}
}

func TestALockKeepsItsOwner(t *testing.T) {
	read := func(owner string) (*Lock, error) {
		return ReadLock(strings.NewReader(`<lockinfo xmlns="DAV:" xmlns:p="n">` +
			`<lockscope><shared/></lockscope><locktype><write/></locktype>` + owner + `</lockinfo>`))
	}
	for owner, want := range map[string]string{
		`<owner> a &lt; <![CDATA[&]]></owner>`:                    `<D:owner> a &lt; &amp;</D:owner>`,
		`<owner xml:lang="en">Ada <href>u</href>.</owner>`:        `<D:owner xml:lang="en">Ada <D:href>u</D:href>.</D:owner>`,
		`<owner><p:a p:b="1" c='"'>x<d xmlns=""/>y</p:a></owner>`: `<D:owner><a xmlns="n" xmlns:a0="n" a0:b="1" c="&#34;">x<d xmlns=""></d>y</a></D:owner>`,
	} {
		l, err := read(owner)
		if err != nil {
			t.Fatal(err)
		}
		if got := describeLocks([]ActiveLock{{Lock: *l, Own: true}}); !strings.Contains(got, want) {
			t.Errorf("got %s, want it to hold %s", got, want)
		}
	}
	if _, err := read(`<owner a="` + strings.Repeat("b", maxOwner) + `"/>`); !errors.Is(err, ErrMalformed) {
		t.Errorf("an owner with too much markup: got %v", err)
	}
}
