package ktls

import (
	"crypto/tls"
	"encoding/hex"
	"testing"
)

// records returns encrypted records with contents of those sizes.
func records(sizes ...int) (output []byte) {
	for _, size := range sizes {
		size += recordOverhead - headerSize
		output = append(append(output, encryptedRecord, 3, 3, byte(size>>8), byte(size)), make([]byte, size)...)
	}
	return output
}

// The secret, key and IV are the server's in RFC 8448, section 3.
func TestKeyMatchesTheRFC(t *testing.T) {
	secret, _ := hex.DecodeString("a11af9f05531f856ad47116b45a950328204b4f44bfb6b3a4b4f1f3fcb631643")
	key, err := NewKey(tls.TLS_AES_128_GCM_SHA256, secret, records(6, 500, 80, 36, 150))
	if err != nil {
		t.Fatal(err)
	}
	const want = "dd83549aadf1e984" + "9f02283b6c9c07efc26bb9f2ac92e356" + "cf782b88" + "0000000000000001"
	if got := hex.EncodeToString(key.cryptoInfo()[4:]); got != want {
		t.Errorf("the IV, key, salt and record number are\n%s, want\n%s", got, want)
	}
}

func TestADoubtfulCountGivesNoKey(t *testing.T) {
	for name, output := range map[string][]byte{
		"no Finished":                  records(6, 150),
		"a ticket as long as Finished": records(6, 36, 36),
		"a record cut short":           records(6, 36, 150)[:200],
	} {
		if _, err := NewKey(tls.TLS_AES_128_GCM_SHA256, make([]byte, 32), output); err == nil {
			t.Errorf("%s: got a key", name)
		}
	}
}
