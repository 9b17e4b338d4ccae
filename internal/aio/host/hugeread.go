package host

import "golang.org/x/sys/unix"

// readHugePage brings the 2 MiB at an aligned offset into the page cache as one folio, if it can.
// A plain read without read-ahead makes 512 folios, which then cost a quarter more CPU at every send.
//
// The only way to ask for that is a fault in a mapping with MADV_HUGEPAGE. MADV_RANDOM keeps the
// kernel from reading the next 2 MiB too. Errors are left to the read that follows.
func readHugePage(file int, offset int64) {
	if pageSize != 4<<10 { // A huge page would be much larger.
		return
	}
	page, err := unix.Mmap(file, offset, int(pageSize), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return
	}
	if unix.Madvise(page, unix.MADV_HUGEPAGE) == nil && unix.Madvise(page, unix.MADV_RANDOM) == nil {
		_ = unix.Madvise(page, unix.MADV_POPULATE_READ)
	}
	_ = unix.Munmap(page)
}
