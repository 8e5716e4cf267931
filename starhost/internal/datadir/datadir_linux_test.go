package datadir_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/starhost-dev/starhost/starhost/internal/datadir"
)

func TestReadOnlyDataDir(t *testing.T) {
	dataDir, root := datadir.New(t.TempDir()), t.TempDir()
	requireNoError(t, os.WriteFile(filepath.Join(dataDir.GetPath(), "format"), []byte("1\n"), 0o444))
	requireNoError(t, os.Chmod(filepath.Dir(dataDir.GetPath()), 0o755))
	requireNoError(t, os.Chmod(dataDir.GetPath(), 0o555))
	defer func() { requireNoError(t, os.Chmod(dataDir.GetPath(), 0o700)) }()
	if os.Getuid() == 0 {
		// File modes do not restrict root, so this thread accesses files as the user nobody.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		requireNoError(t, unix.Setfsuid(65534))
		defer func() { requireNoError(t, unix.Setfsuid(0)) }()
	}
	errs := runAllWrites(t, dataDir, root)
	expectErrors(t, errs, "cannot write to the data directory "+dataDir.GetPath())
	expectErrors(t, errs, fs.ErrPermission.Error())
	expectErrors(t, runAllReads(dataDir, root), "")
}
