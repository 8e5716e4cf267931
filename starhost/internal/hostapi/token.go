package hostapi

// TokenVariable names the environment variable that holds the bearer token of
// serve --http. Every host masks its value, and withholds it from child processes.
const TokenVariable = "STARHOST_TOKEN"

// StoreVariable and NamespaceVariable name the environment variables that are the defaults of --store and
// --namespace. The URL in StoreVariable may contain a password, so every host withholds it from child processes.
const (
	StoreVariable     = "STARHOST_STORE"
	NamespaceVariable = "STARHOST_NAMESPACE"
)
