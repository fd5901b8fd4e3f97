package local

import "golang.org/x/sys/unix"

// renameExclusive renames without replacing, or returns errors.ErrUnsupported.
func renameExclusive(from, to string) error { return unix.RenamexNp(from, to, unix.RENAME_EXCL) }

func volumeOf(dir string) (volume, error) {
	var s unix.Stat_t
	err := unix.Stat(dir, &s)
	return volume{device: uint64(s.Dev)}, err
}

func startWriteBack(*os.File, int64, int64) {}

// Resident reports whether some bytes of a file are in the page cache. When in doubt it says no.
func Resident(string, []int64) bool { return false }
