package plan

import "github.com/ringserve/ringserve/httpx/internal/parse"

// Encoding is a content coding.
type Encoding uint8

// Among codings of equal weight the earlier is chosen, as it tends to be smaller.
const (
	Identity Encoding = iota
	Brotli
	Zstd
	Gzip
)

var (
	encodingNames    = [...]string{Identity: "identity", Brotli: "br", Zstd: "zstd", Gzip: "gzip"}
	encodingSuffixes = [...]string{Brotli: ".br", Zstd: ".zst", Gzip: ".gz"}
)

// String returns the coding's name in HTTP.
func (e Encoding) String() string { return encodingNames[e] }

// Suffix returns what a precompressed copy in this coding adds to a file's name, such as ".gz".
func (e Encoding) Suffix() string { return encodingSuffixes[e] }

// Encodings returns in order[:n] the precompressed copies worth looking for, best first (RFC 9110
// section 12.5.3). If there is none the file itself is sent, even to a client that refuses identity,
// as section 12.4.1 allows.
func Encodings(acceptEncoding []byte) (order [3]Encoding, n int) {
	if len(acceptEncoding) == 0 {
		return order, 0
	}
	weights := weighCodings(acceptEncoding)
	for e := Brotli; e <= Gzip; e++ {
		if weights[e] == 0 || weights[e] < weights[Identity] {
			continue
		}
		i := n
		for ; i > 0 && weights[order[i-1]] < weights[e]; i-- {
			order[i] = order[i-1]
		}
		order[i] = e
		n++
	}
	return order, n
}

// weighCodings returns the weight of each coding, in thousandths.
func weighCodings(list []byte) (weights [len(encodingNames)]int) {
	var named [len(encodingNames)]bool
	others := 0
	for len(list) > 0 {
		var member []byte
		member, list = parse.Cut(list, ',')
		name, parameters := parse.Cut(member, ';')
		if string(name) == "*" {
			others = parseWeight(parameters)
		} else if e, ok := EncodingNamed(name); ok {
			weights[e], named[e] = parseWeight(parameters), true
		}
	}
	for e := range weights {
		if !named[e] {
			weights[e] = others
		}
	}
	return weights
}

// EncodingNamed returns the coding of a name, in any letter case.
func EncodingNamed(name []byte) (e Encoding, ok bool) {
	for e, spelling := range &encodingNames {
		if parse.EqualFold(name, spelling) {
			return Encoding(e), true
		}
	}
	return Gzip, parse.EqualFold(name, "x-gzip") // RFC 9110 section 8.4.1.3
}

// parseWeight reads "q=0.5" (RFC 9110 section 12.4.2), and Java's "q=.5". What
// it cannot read counts as a refusal, since the file itself is always safe.
func parseWeight(parameters []byte) (thousandths int) {
	if len(parameters) == 0 {
		return 1000
	}
	name, number := parse.Cut(parameters, '=')
	number, _ = parse.Cut(number, ';')
	whole, fraction := parse.Cut(number, '.')
	if !parse.EqualFold(name, "q") {
		return 0
	}
	if string(whole) == "1" {
		return 1000
	}
	if len(whole) > 0 && string(whole) != "0" {
		return 0
	}
	scale := 100
	for _, c := range fraction {
		if c-'0' > 9 {
			return 0
		}
		thousandths += int(c-'0') * scale
		scale /= 10
	}
	return thousandths
}
