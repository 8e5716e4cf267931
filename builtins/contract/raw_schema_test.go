package contract_test

import (
	"strings"
	"testing"

	"github.com/starhost-dev/starhost/builtins/contract"
)

// encoding/json matches keys case-insensitively, but clients do not, so "Properties" must be rejected.
func TestSchemaRejectsCapitalizedPropertiesKeyword(t *testing.T) {
	_, err := contract.NewFromSchemas([]byte(`{"type": "object", "Properties": {"a": {}}}`), nil)
	if err == nil || !strings.Contains(err.Error(), `"properties" in lower case`) {
		t.Errorf("got %v, expected an error that names the lowercase keyword", err)
	}
}
