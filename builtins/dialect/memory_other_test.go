//go:build !linux

package dialect_test

import "testing"

func limitMemory(t *testing.T, _ uint64) { t.Log("memory is only limited on Linux") }
