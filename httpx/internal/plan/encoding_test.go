package plan

import "testing"

func TestEncodings(t *testing.T) {
	for field, want := range map[string]string{
		"": "", "identity": "", "deflate, compress": "", "gzip;q=0": "", "*;q=0": "",
		"gzip": ".gz", "X-GZIP": ".gz", ",, gzip ; Q=0.001 ,": ".gz", "gzip;q=.5": ".gz",
		"gzip, deflate, br, zstd": ".br.zst.gz", "*": ".br.zst.gz",
		"br;q=0.5, zstd;q=0.51, gzip;q=1.0": ".gz.zst.br",
		"br;q=0.000, *":                     ".zst.gz",
		"gzip, *;q=0":                       ".gz",
		"identity, gzip;q=0.9":              "",
		"identity, gzip":                    ".gz",
		"identity;q=0.5, gzip;q=0.4, br":    ".br",
		"*;q=0.8, gzip;q=0.5":               ".br.zst",
		"identity;q=0, gzip":                ".gz",
		"gzip;q=x, br;q=, zstd;q=0.x":       "",
	} {
		order, n := Encodings([]byte(field))
		got := ""
		for _, e := range order[:n] {
			got += e.Suffix()
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", field, got, want)
		}
	}
}

func TestPrecompressed(t *testing.T) {
	precompressed := ten
	precompressed.Encoding = Brotli
	for fields, status := range map[string]int{"": 200, "Range: bytes=1-2": 206, "Range: bytes=1-2,4-5": 200, "If-None-Match: " + tenTag: 200} {
		got := get(t, fields, precompressed)
		if got.StatusCode != status || got.Header.Get("Content-Encoding") != "br" || got.Header.Get("Vary") != "Accept-Encoding" {
			t.Errorf("%q: got\n%s", fields, got.head)
		}
	}
	if got := get(t, "Range: bytes=10-", precompressed); got.Header.Get("Content-Encoding") != "" {
		t.Errorf("the text of an error is said to be compressed:\n%s", got.head)
	}
}
