package state_test

import "errors"

func runRestrictedRole(string, string) error { return errors.ErrUnsupported }
