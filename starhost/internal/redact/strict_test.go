package redact_test

import (
	"flag"
	"fmt"
	"net/netip"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/starhost-dev/starhost/starhost/internal/redact"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line can override it.
	m.Run()
}

func newStrictMasker() *redact.StrictMasker {
	return redact.NewStrictMasker([]byte("0123456789abcdef0123456789abcdef"))
}

// makeTokenBody returns length characters that resemble the random part of a token.
func makeTokenBody(length int) string { return strings.Repeat("aB3dE6gH9", length/9+1)[:length] }

// formatPEM returns body between the PEM header and footer for label.
func formatPEM(label, body string) string {
	return "-----BEGIN " + label + "-----" + body + "-----END " + label + "-----"
}

// listCredentialSamples returns inputs in which « and » delimit the substrings that must be redacted.
func listCredentialSamples() []string {
	return []string{
		"key «AKIA" + strings.Repeat("Q7", 8) + "», then",
		"aws_secret_access_key = «" + makeTokenBody(20) + "/" + makeTokenBody(19) + "»\n",
		`{"SecretAccessKey": "«` + makeTokenBody(40) + `»"}`,
		"AWS_SESSION_TOKEN=«" + makeTokenBody(300) + "==»",
		"«ghp_" + makeTokenBody(36) + "».",
		`line\n«github_pat_` + makeTokenBody(22) + "_" + makeTokenBody(59) + "»",
		"https://«ghs_" + makeTokenBody(36) + "»@github.com/a/b",
		"«glpat-" + makeTokenBody(20) + "».",
		"«xoxb-123456789012-1234567890123-" + makeTokenBody(24) + "»",
		"https://«hooks.slack.com/services/T0000/B0000/" + makeTokenBody(24) + "»",
		"KEY=«sk-" + makeTokenBody(48) + "»",
		"«sk-proj-" + makeTokenBody(40) + "_" + makeTokenBody(40) + "»",
		"'«sk-ant-api03-" + makeTokenBody(95) + "»'",
		"«sk_live_" + makeTokenBody(24) + "»",
		"?key=«AIza" + makeTokenBody(35) + "»&q=1",
		"«ya29." + makeTokenBody(60) + "»",
		"«npm_" + makeTokenBody(36) + "»",
		"jwt «eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0." + makeTokenBody(43) + "». Next",
		"a\n«" + formatPEM("RSA PRIVATE KEY", "\r\nProc-Type: 4,ENCRYPTED\r\n"+makeTokenBody(64)+"\r\nAB==\r\n") + "»\nb",
		`"«` + formatPEM("PRIVATE KEY", `\n`+makeTokenBody(64)+`\n`) + `»\n"`,
		"«" + formatPEM("PGP PRIVATE KEY BLOCK", "\n\n"+makeTokenBody(64)+"\n") + "»",
		"-«" + formatPEM("EC PRIVATE KEY", "\n-"+makeTokenBody(64)+"\n-") + "»",
		"«-----BEGIN OPENSSH PRIVATE KEY-----\n" + makeTokenBody(70) + "\n" + makeTokenBody(70) + "»\n(cut)",
		"Authorization: Bearer «abc»\r\n",
		`{"authorization":["Basic «dTpw»"]}`,
		"curl -H 'AUTHORIZATION: token «abc»'",
		"sent Bearer «" + makeTokenBody(30) + "» twice",
		"postgres://app:«hunter2»@db.example.com:5432/app",
		"redis://:«p@ss»@cache/0 and amqp://u:«a/b#c»@mq",
	}
}

// listIdentifierSamples returns inputs in which « and » delimit the substrings that must be pseudonymized.
func listIdentifierSamples() []string {
	return []string{
		"<«ann.lee+ci@mail.example.co.uk»>.",
		"mailto:«o'brien@example.com», '«josé@münchen.example»'",
		"联系«bob@example.com»谢谢",
		`"\u003c«bob@example.com»\u003e\n«eve@example.com»"`,
		"?to%3D«bob%2Bx%40example.com»&x",
		"«123456789012@example.com» «ann@example.com»_old a@b.«1.2.3.4»",
		"from «10.0.0.1»:8080 to «192.168.1.255»/24. Or «8.8.8.8».",
		"root@«10.1.2.3» «10.0.0.1»-«10.0.0.9» a%20«10.0.0.2»",
		"\x1b[1;31m«10.0.0.1»\x1b[0m",
		"[«2001:db8::1»]:443 «fe80::1»%eth0 «::1» «::ffff:10.0.0.1» «fd00::»/8",
		"addr:«2001:0DB8:0000:0000:0000:FF00:0042:8329»:54321 «2001:db8::2»: refused",
		"arn:aws:iam::«123456789012»:role/admin arn:aws:iam::«202401021504»:root",
		"arn%3Aaws%3Aiam%3A%3A«000000000001»%3Aroot",
		"«123456789012».dkr.ecr.us-east-1.amazonaws.com assets-«999999999999»-eu logs_«123456789012»",
	}
}

func listCleanSamples() []string {
	return []string{
		"", "Plain words, and a Bearer authentication/authorization scheme. Authorization: Bearer $TOKEN",
		"v1.2.3 1.2.3 v1.2.3.4 version 1.2.3.4 Version=4.0.0.0 Chrome/120.0.0.0 1.3.6.1.4.1.311 10.0.19041.1 256.1.1.1",
		"react@18.2.0 @types/node mod@v0.1.0-rc.final logo@2x.png getty@tty1.service user@localhost a@b.c",
		"2024-01-02T15:04:05.123456789012Z 15:04:05 1704207845 1704207845123 20240102150405 202401021504",
		"123e4567-e89b-12d3-a456-426614174000 0.123456789012 123456789012.5 1234567890123456",
		"da39a3ee5e6b4b0d123456789012890afd80709 sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
		"std::vector Face::add a::b x[1::2] x[::-1] :: arn:aws:s3:::1234 00:1a:2b:3c:4d:5e",
		"MD5:16:27:ac:a5:76:28:2d:36:63:1b:56:4d:eb:df:a6:48",
		"task-management-system-for-teams sk-learn-compatible-estimators npm_config_registry_url_override",
		"api_key = load_api_key_from_env() eyJhbGciOiJIUzI1NiJ9",
		"https://example.com:8443/@ann http://host/a:b@c",
		formatPEM("PUBLIC KEY", "\n"+makeTokenBody(64)+"\n"), `if line == "-----BEGIN PRIVATE KEY-----" {`,
	}
}

func removeMarkers(text string) string { return strings.NewReplacer("«", "", "»", "").Replace(text) }

func compileMarkerPattern() *regexp.Regexp { return regexp.MustCompile(`(?s)«.*?»`) }

func TestCredentialsAreRedacted(t *testing.T) {
	masker := newStrictMasker()
	for _, text := range listCredentialSamples() {
		if actual, expected := masker.MaskText(removeMarkers(text)), compileMarkerPattern().ReplaceAllString(text, "[redacted]"); actual != expected {
			t.Errorf("got      %q\nexpected %q", actual, expected)
		}
	}
}

func TestIdentifiersArePseudonymized(t *testing.T) {
	masker := newStrictMasker()
	for _, text := range listIdentifierSamples() {
		actual := masker.MaskText(removeMarkers(text))
		expected := compileMarkerPattern().ReplaceAllStringFunc(text, func(value string) string {
			if value == "«202401021504»" { // an account ID only in the context of an ARN
				return regexp.MustCompile(`(account_\w+):root$`).FindStringSubmatch(actual)[1]
			}
			return masker.GetPseudonym(removeMarkers(value))
		})
		if actual != expected {
			t.Errorf("%s\ngot      %q\nexpected %q", text, actual, expected)
		}
		if unmasked := newStrictMasker().UnmaskText(actual); unmasked != removeMarkers(text) {
			t.Errorf("round trip of %s: got %q, expected the input", text, unmasked)
		}
	}
}

func TestMaskReplacesUserAndPasswordInURL(t *testing.T) {
	masker := newStrictMasker()
	expected := "smtp://" + masker.GetPseudonym("ann@example.com") + ":[redacted]@" + masker.GetPseudonym("10.0.0.1")
	if actual := masker.MaskText("smtp://ann@example.com:123456789012@10.0.0.1"); actual != expected {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}

func TestCleanTextIsUnchangedWithoutAllocation(t *testing.T) {
	masker := newStrictMasker()
	for _, text := range listCleanSamples() {
		var actual string
		if allocs := testing.AllocsPerRun(10, func() { actual = masker.UnmaskText(masker.MaskText(text)) }); masker.MaskText(text) != text || actual != text || allocs > 0 {
			t.Errorf("Mask(%q): got %q with %v allocations, expected the input with 0", text, masker.MaskText(text), allocs)
		}
	}
}

// Pseudonyms persist in conversations, so they must be stable across releases.
func ExampleStrictMasker() {
	masker := redact.NewStrictMasker([]byte("0123456789abcdef0123456789abcdef"))
	masked := masker.MaskText("ann@example.com 10.0.0.1 2001:db8::1 123456789012") + " " + masker.GetPseudonym("i-0abc")
	fmt.Println(strings.ReplaceAll(masked, " ", "\n"))
	fmt.Println(masker.UnmaskText(masked))
	// Output:
	// email_wumupk5dwcx4f52szs5cpcsafpaq3iye5ijmmcla0
	// ip_fpymlqqdunhjd36q6qytcjy0
	// ipv6_paoero3chgbjsdpz6u2wn53b6hdbxeo6j40
	// account_qpuzmjhf2d4amog6lp7knptw0
	// id_2sccy753gz5t3p6r23w3mlw6sy0
	// ann@example.com 10.0.0.1 2001:db8::1 123456789012 i-0abc
}

func TestUnmaskIgnoresForgedPseudonyms(t *testing.T) {
	masker := newStrictMasker()
	pseudonym := masker.GetPseudonym("ann@example.com")
	forged := []string{
		redact.NewStrictMasker([]byte("another key")).GetPseudonym("ann@example.com"),
		redact.NewStrictMasker(nil).GetPseudonym("ann@example.com"),
		"ip" + strings.TrimPrefix(pseudonym, "email"),
	}
	for i := len("email_"); i < len(pseudonym); i++ {
		forged = append(forged, pseudonym[:i]+pseudonym[i+1:], pseudonym[:i]+string(pseudonym[i]^1)+pseudonym[i+1:])
	}
	for _, text := range forged {
		if actual := masker.UnmaskText(text); actual != text {
			t.Errorf("Unmask(%q): got %q, expected the input", text, actual)
		}
	}
	if firstMasker, secondMasker := redact.NewStrictMasker(nil), redact.NewStrictMasker(nil); firstMasker.GetPseudonym("x") == secondMasker.GetPseudonym("x") {
		t.Error("two maskers with empty keys: got equal pseudonyms, expected distinct random keys")
	}
}

func TestPseudonymRoundTripsAnyValue(t *testing.T) {
	masker, pattern := newStrictMasker(), regexp.MustCompile(`^[a-z0-9]+_[a-z0-9]+$`)
	rapid.Check(t, func(t *rapid.T) {
		value := string(rapid.SliceOfN(rapid.Byte(), 1, 80).Draw(t, "value"))
		padding := rapid.StringMatching(`[a-z0-9_ /]{0,8}`).Draw(t, "around")
		pseudonym := masker.GetPseudonym(value)
		if !pattern.MatchString(pseudonym) || masker.MaskText(pseudonym) != pseudonym || masker.GetPseudonym(pseudonym) != pseudonym {
			t.Fatalf("got %q, expected a well-formed pseudonym that masking does not change", pseudonym)
		}
		if actual := masker.UnmaskText(padding + pseudonym + pseudonym + padding); actual != padding+value+value+padding {
			t.Fatalf("round trip: got %q, expected the original values", actual)
		}
	})
}

func TestAnyAddressIsMasked(t *testing.T) {
	masker := newStrictMasker()
	rapid.Check(t, func(t *rapid.T) {
		raw := rapid.SliceOfN(rapid.OneOf(rapid.Just[byte](0), rapid.Byte()), 16, 16).Draw(t, "bytes")
		v4 := netip.AddrFrom4([4]byte(raw))
		raw[0] = 0x20 | raw[0]&0x0f
		v6 := netip.AddrFrom16([16]byte(raw))
		for value, kind := range map[string]string{
			v4.String(): "ip_", v6.String(): "ipv6_", v6.StringExpanded(): "ipv6_",
			rapid.StringMatching(`[a-z][a-z0-9._+-]{0,12}@([a-z][a-z0-9-]{0,6}\.){1,3}(com|io|museum)`).Draw(t, "email"): "email_",
			rapid.StringMatching(`[013-9][0-9]{11}`).Draw(t, "account"):                                                  "account_",
		} {
			actual := masker.MaskText("(" + value + ").")
			if pseudonym := masker.GetPseudonym(value); actual != "("+pseudonym+")." || !strings.HasPrefix(pseudonym, kind) || masker.UnmaskText(pseudonym) != value {
				t.Fatalf("Mask(%q): got %q, expected a reversible pseudonym with the prefix %s", value, actual, kind)
			}
		}
	})
}

// checkMaskInvariants checks that masking is idempotent on text, and reversible unless it redacts a
// credential.
func checkMaskInvariants(t rapid.TB, masker *redact.StrictMasker, text string) {
	masked := masker.MaskText(text)
	if remasked := masker.MaskText(masked); remasked != masked {
		t.Fatalf("Mask(%q): got %q, and %q when masked again, expected no change", text, masked, remasked)
	}
	if actual := masker.UnmaskText(masked); actual != masker.UnmaskText(text) && !strings.Contains(masked, "[redacted]") {
		t.Fatalf("Mask(%q): got %q, and %q when unmasked, expected the input", text, masked, actual)
	}
}

func listFragments() []string {
	return []string{
		"@", ".", ":", "::", "-", "_", "/", " ", "%40", "%20", `\n`, "=", "a", "1", "fe80", "é", "://", "x.com", "1.2.3.4",
		"123456789012", "Bearer ", "api_key", "sk-", "eyJ", "AKIA", "ghp_", makeTokenBody(20), "[redacted]", "Authorization: Basic ",
		"-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----", newStrictMasker().GetPseudonym("x"),
	}
}

func TestMaskIsIdempotentAndReversible(t *testing.T) {
	masker, fragmentGenerator := newStrictMasker(), rapid.SliceOfN(rapid.SampledFrom(listFragments()), 0, 60)
	rapid.Check(t, func(t *rapid.T) {
		checkMaskInvariants(t, masker, strings.Join(fragmentGenerator.Draw(t, "pieces"), ""))
	})
}

// makeRepetitiveInputs returns strings of about size bytes in which a partial match starts at every
// repetition.
func makeRepetitiveInputs(size int) (inputs []string) {
	for _, fragment := range append(listFragments(), "eyJ-", "a@b.cc", "1.", "1:", "://a:", "api_key=", "id_", "Z", "authorization", "1m", "a'") {
		inputs = append(inputs, strings.Repeat(fragment, size/len(fragment))+"@example.com")
	}
	return inputs
}

func TestMaskInvariantsOnRepetitiveInput(t *testing.T) {
	masker := newStrictMasker()
	for _, text := range makeRepetitiveInputs(10_000) {
		checkMaskInvariants(t, masker, text)
	}
}

// The throughput is equal at both sizes unless a find function rescans its input.
func BenchmarkRepetitiveText(b *testing.B) {
	masker := newStrictMasker()
	for _, size := range []int{20_000, 200_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			inputs := makeRepetitiveInputs(size)
			b.SetBytes(int64(size * len(inputs)))
			for b.Loop() {
				for _, text := range inputs {
					masker.MaskText(text)
				}
			}
		})
	}
}

func FuzzStrictMasker(f *testing.F) {
	for _, samples := range [][]string{listCredentialSamples(), listIdentifierSamples(), listCleanSamples(), listFragments()} {
		for _, text := range samples {
			f.Add(removeMarkers(text))
		}
	}
	masker := newStrictMasker()
	f.Fuzz(func(t *testing.T, text string) { checkMaskInvariants(t, masker, text) })
}

func makeBenchmarkInputs() map[string]string {
	inputs := map[string]string{
		"prose": "An extension is a file that declares tools, hooks and context. Saving the file makes it live.\n",
		"json":  `{"id":"123e4567-e89b-12d3-a456-426614174000","at":"2024-01-02T15:04:05Z","size":1234.5,"tags":["a","b"]}` + "\n",
		"code":  "builtins/state/bolt_table.go:42:\tif err := t.file.open(t.path, forReading); err != nil { // see https://example.com/docs\n",
		"dirty": "2024-01-02 15:04:05 login by ann@example.com from 10.0.0.1 succeeded after one attempt\n",
	}
	for name, line := range inputs {
		inputs[name] = strings.Repeat(line, 1<<20/len(line))
	}
	return inputs
}

func runMaskBenchmark(b *testing.B, mask func(string) string) {
	for name, text := range makeBenchmarkInputs() {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				mask(text)
			}
		})
	}
}

func BenchmarkStrictMasker(b *testing.B) { runMaskBenchmark(b, newStrictMasker().MaskText) }
