package starhost

import (
	"cmp"
	"context"
	"fmt"

	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/state"
)

// A deadlineTx runs each operation of a remote transaction as a blocking call, which ends at the handler's deadline.
type deadlineTx struct {
	state.RemoteTx
	inv *invocation
}

func (t deadlineTx) runOperation(operation func() error) error {
	return t.inv.run.RunBlockingCall(t.inv.bindToHostLifetime(func(ctx context.Context) error {
		t.SetContext(ctx)
		return operation()
	}))
}

func (t deadlineTx) Get(key string) (value []byte, ok bool, _ error) {
	err := t.runOperation(func() (err error) { value, ok, err = t.RemoteTx.Get(key); return err })
	return value, ok, err
}

func (t deadlineTx) Keys() (keys []string, _ error) {
	err := t.runOperation(func() (err error) { keys, err = t.RemoteTx.Keys(); return err })
	return keys, err
}

func (t deadlineTx) Len() (count int, _ error) {
	err := t.runOperation(func() (err error) { count, err = t.RemoteTx.Len(); return err })
	return count, err
}

func (t deadlineTx) Put(key string, value []byte) error {
	return t.runOperation(func() error { return t.RemoteTx.Put(key, value) })
}

func (t deadlineTx) Delete(key string) error {
	return t.runOperation(func() error { return t.RemoteTx.Delete(key) })
}

func (t deadlineTx) Commit() error { return t.runOperation(t.RemoteTx.Commit) }

// A quotaTx enforces [Limits.StateBytes]. A write that shrinks the state is allowed even above the limit.
type quotaTx struct {
	state.Tx
	limit int64
	size  int64 // -1 until the first write, if the store does not know the size
	err   error // the error of a rejected write, which also fails the commit
}

func (t *quotaTx) ensureSize() error {
	if t.size >= 0 {
		return nil
	}
	keys, err := t.Keys()
	var total int64
	for i := 0; i < len(keys) && err == nil; i++ {
		var size int64
		size, err = t.measureEntry(keys[i])
		total += size
	}
	if err == nil {
		t.size = total
	}
	return err
}

func (t *quotaTx) measureEntry(key string) (int64, error) {
	value, ok, err := t.Get(key)
	if !ok {
		return 0, err
	}
	return int64(len(key) + len(value)), err
}

// resizeEntry accounts for a change of the size of key to newSize, or rejects it.
func (t *quotaTx) resizeEntry(key string, newSize int64) error {
	oldSize, err := t.measureEntry(key)
	if err = cmp.Or(err, t.ensureSize()); err != nil {
		return err
	}
	total := t.size + newSize - oldSize
	if newSize > oldSize && total > t.limit {
		t.err = fmt.Errorf("%w: writing the key %q would make the state %d bytes, expected at most %d", dialect.ErrLimit, key, total, t.limit)
		return t.err
	}
	t.size = total
	return nil
}

func (t *quotaTx) Put(key string, value []byte) error {
	if err := t.resizeEntry(key, int64(len(key)+len(value))); err != nil {
		return err
	}
	return t.Tx.Put(key, value)
}

func (t *quotaTx) Delete(key string) error {
	if err := t.resizeEntry(key, 0); err != nil {
		return err
	}
	return t.Tx.Delete(key)
}

func (t *quotaTx) Commit() error {
	if t.err != nil {
		return cmp.Or(t.Rollback(), t.err)
	}
	return t.Tx.Commit()
}

// wrapStateTx applies the handler's deadline and the state limit to tx, which has just begun.
func (inv *invocation) wrapStateTx(tx state.Tx) (_ state.Tx, err error) {
	wrapped := tx
	if remote, ok := tx.(state.RemoteTx); ok {
		wrapped = deadlineTx{remote, inv}
	}
	if inv.limits.StateBytes == 0 {
		return wrapped, nil
	}
	quota := &quotaTx{Tx: wrapped, limit: inv.limits.StateBytes, size: -1}
	if sizer, ok := tx.(state.Sizer); ok {
		if quota.size, err = sizer.Size(); err != nil {
			return nil, cmp.Or(err, tx.Rollback())
		}
	}
	return quota, nil
}
