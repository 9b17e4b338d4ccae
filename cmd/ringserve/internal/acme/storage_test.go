package acme

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
)

var frozen = Settings{Storage: "testdata/v1", Directory: "https://authority.test/dir", Domains: []string{"a.test"}}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestVersion1OpensWhole(t *testing.T) {
	key, err := storageOf(frozen).readAccountKey()
	must(t, err)
	r, err := storageOf(frozen).readRecord("a.test")
	must(t, err)
	if key == nil || r.leaf == nil || r.leaf.SerialNumber.Int64() != 4711 {
		t.Fatalf("the account's key is %v, and the record %+v", key, r)
	}
	if want := time.Date(2027, 2, 28, 2, 0, 0, 0, time.UTC); !r.nextOrder().Equal(want) {
		t.Errorf("the next order is at %v, want %v", r.nextOrder(), want)
	}

	// Writing the record again shows that no field was passed over.
	copied := storage{t.TempDir()}
	must(t, copied.writeRecord("a.test", r))
	got, _ := os.ReadFile(filepath.Join(copied.folder, "a.test.json"))
	want, _ := os.ReadFile(filepath.Join(frozen.Folder(), "a.test.json"))
	if string(got) != string(want) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestEachAuthorityHasItsOwnCertificates(t *testing.T) {
	other := frozen
	other.Directory += "/staging"
	if r, err := storageOf(other).readRecord("a.test"); r.leaf != nil || err != nil {
		t.Errorf("got %+v, %v", r, err)
	}
}

// A full disk must not cost a certificate, or cause another order.
func TestARecordThatCannotBeSavedStaysInUse(t *testing.T) {
	settings := frozen
	settings.Storage, settings.Directory = wire.Path(t.TempDir()), "https://127.0.0.1:1/dir"
	blocker := filepath.Join(settings.Folder(), temporaryFile)
	must(t, os.MkdirAll(blocker, 0o700))
	r, err := newRenewer(settings, server{})
	must(t, err)
	d := r.domains[0]
	d.record, err = storageOf(frozen).readRecord("a.test")
	must(t, err)
	d.unsaved, d.RenewAt, d.AdviceAt = true, time.Now().Add(time.Hour), time.Now().Add(time.Hour)

	r.step(d)
	if d.leaf == nil || d.storageProblem == "" {
		t.Fatalf("after a failed write, the domain is %+v", d)
	}
	must(t, os.Remove(blocker))
	r.step(d)
	if stored, err := r.storage.readRecord("a.test"); err != nil || stored.Chain != d.Chain || d.storageProblem != "" {
		t.Errorf("the stored record is %+v, %v; the problem is %q", stored, err, d.storageProblem)
	}
}
