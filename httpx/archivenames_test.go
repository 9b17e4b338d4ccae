package httpx_test

import (
	"mime"
	"regexp"
	"slices"
	"testing"

	"github.com/ringserve/ringserve/httpx"
)

func TestAnArchiveHasAPlainFilename(t *testing.T) {
	plain := regexp.MustCompile(`^attachment; filename="?([^";]*)`)
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		for name, want := range map[string]string{
			"a b": "a b.tar", "Łódź": "Lodz.tar", "Straße": "Strasse.tar", "e\u0301": "e.tar", "日本 2": "__ 2.tar",
			"a\nb": "a_b.tar", `é"%41\;`: "e__41__.tar",
		} {
			f.write(name+"/file", "")
			field := f.get("/" + encodeEveryByte(name) + "/?tar").Header.Get("Content-Disposition")
			_, parameters, err := mime.ParseMediaType(field)
			if match := plain.FindStringSubmatch(field); match == nil || match[1] != want || err != nil || parameters["filename"] != name+".tar" {
				t.Errorf("%q gives %s", name, field)
			}
		}
	})
}

// The tag is the one that the first release gave this tree. With another, a resume across an upgrade would start again.
func TestAnArchiveKeepsItsOrderAndTag(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, f *fixture) {
		for _, name := range []string{"Éclair", "zebra", "eclair", "Łódź", "v1.9", "v1.10", "Öl/x", "zoo/x"} {
			f.publish("d/"+name, name)
		}
		f.publish("../m/x", "x")
		f.start(httpx.Config{Mounts: map[string]string{"/d/Äm": f.path("../m")}})
		f.get("/d/?tar").has("ETag", `"tar-f4c3ba5bbd56edea1cd621893d900928"`).has("Unreadable-Entries", "")

		var listed []string
		for _, match := range regexp.MustCompile(`"name":"([^"]*)"`).FindAllStringSubmatch(f.get("/d/?json").body, -1) {
			listed = append(listed, match[1])
		}
		if want := []string{"Äm", "Öl", "zoo", "eclair", "Éclair", "Łódź", "v1.9", "v1.10", "zebra"}; !slices.Equal(listed, want) {
			t.Errorf("the listing has %q, want %q", listed, want)
		}
	})
}
