package local

import (
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// renameExclusive renames without replacing, or returns errors.ErrUnsupported.
func renameExclusive(from, to string) error {
	err := unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE)
	if errors.Is(err, unix.EINVAL) {
		return errors.ErrUnsupported
	}
	return err
}

// volumeOf tells apart two mounts of one device, as containers have them.
func volumeOf(dir string) (volume, error) {
	var x unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, dir, 0, unix.STATX_MNT_ID, &x)
	if errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EPERM) {
		var s unix.Stat_t
		err = unix.Stat(dir, &s)
		return volume{device: s.Dev}, err
	}
	return volume{device: unix.Mkdev(x.Dev_major, x.Dev_minor), mount: x.Mnt_id}, err
}

// startWriteBack has the disk work while the rest of a file is made. It does not
// wait, so an error is left for the sync to report.
func startWriteBack(f *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(f.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}

// Resident reports whether some bytes of a file are in the page cache. When in doubt it says no.
func Resident(path string, offsets []int64) bool {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	one := [][]byte{{0}}
	return !slices.ContainsFunc(offsets, func(offset int64) bool {
		n, _ := unix.Preadv2(fd, one, offset, unix.RWF_NOWAIT)
		return n != 1
	})
}
