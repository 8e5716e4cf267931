package state

import (
	"errors"
	"os"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

type openMode int

const (
	modeRead openMode = iota
	modeWrite
	modeCreate
)

// boltLockTimeout limits the wait for bbolt's own lock, which only a program that ignores the lock
// file can hold for long.
const boltLockTimeout = 2 * time.Second

// A boltFile is an open database with its single transaction. closeDatabase is safe in any state, including
// after a panic in open.
type boltFile struct {
	osFile      *os.File
	pageChecker *pageChecker // nil unless opened with modeRead
	db          *bbolt.DB
	tx          *bbolt.Tx
}

func (f *boltFile) openDatabase(path string, mode openMode) error {
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{
		ReadOnly:     mode == modeRead,
		Timeout:      boltLockTimeout,
		NoStatistics: true,
		OpenFile: func(name string, flag int, perm os.FileMode) (_ *os.File, err error) {
			if mode != modeCreate {
				flag &^= os.O_CREATE
			}
			if f.osFile, err = os.OpenFile(name, flag, perm); err == nil && mode == modeRead {
				f.pageChecker, err = newPageChecker(f.osFile)
			}
			if err != nil {
				return nil, err
			}
			return f.osFile, nil
		},
	})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return errors.New("locked by another program")
	} else if err != nil {
		return err
	}
	tx, err := db.Begin(mode != modeRead)
	if err != nil {
		db.Close()
		return err
	}
	f.db, f.tx = db, tx
	return nil
}

// checkBucket validates the pages of bucket that selectChildren selects.
func (f *boltFile) checkBucket(bucket *bbolt.Bucket, selectChildren childSelector) error {
	return f.pageChecker.checkTree(uint64(bucket.Root()), selectChildren)
}

func (f *boltFile) closeDatabase() {
	if f.osFile == nil {
		return
	}
	releaseBoltLock(f.osFile)
	if f.db != nil {
		_ = f.tx.Rollback() // fails if the transaction was committed
		f.db.Close()
	} else {
		f.osFile.Close()
	}
	*f = boltFile{}
}
