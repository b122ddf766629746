package collect

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/orcsmith/orcsmith/internal/base/fault"
)

var secret = []byte(strings.Repeat("s", minSecretBytes))

// bearer returns the header for a valid token, but for the changes. A nil one removes its claim.
func bearer(t *testing.T, method jwt.SigningMethod, key any, changes jwt.MapClaims) string {
	claims := jwt.MapClaims{"team": "billing", "iss": "us", "aud": "collect", "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	token, err := jwt.NewWithClaims(method, claims).SignedString(key)
	must(t, err)
	return "Authorization: Bearer " + token
}

func TestTheTokenNamesTheTeamAndItsTopics(t *testing.T) {
	s := start(t, Options{Tokens: Tokens{Secret: secret, Issuer: "us", Audience: "collect"}})
	with := func(changes jwt.MapClaims) string { return bearer(t, jwt.SigningMethodHS256, secret, changes) }
	for reason, header := range map[string]string{
		"send a signed token": "Authorization: Basic eDp5", "malformed": "Authorization: Bearer sesame",
		"signature is invalid": bearer(t, jwt.SigningMethodHS256, []byte("another"), nil),
		"HS512":                bearer(t, jwt.SigningMethodHS512, secret, nil),
		"none":                 bearer(t, jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, nil),
		"expired":              with(jwt.MapClaims{"exp": time.Now().Add(-time.Minute).Unix()}), "exp claim": with(jwt.MapClaims{"exp": nil}),
		"not valid yet": with(jwt.MapClaims{"nbf": time.Now().Add(time.Hour).Unix()}),
		"issuer":        with(jwt.MapClaims{"iss": "them"}), "audience": with(jwt.MapClaims{"aud": "other"}),
		"name the team": with(jwt.MapClaims{"team": nil}), "no slash": with(jwt.MapClaims{"team": "a/b"}), "list of names": with(jwt.MapClaims{"topics": 7}),
	} {
		s.want(401, reason, postCalls, "{}", header)
	}
	for status, claims := range map[int][]any{200: {nil, "calls", []string{"texts", "ca*"}}, 403: {[]string{}, "", []string{"call", "calls.*"}}} {
		for _, topics := range claims {
			s.want(status, "", postCalls, "{}", with(jwt.MapClaims{"topics": topics}), keyHeader+": 1", "Host: collect.example")
		}
	}
	s.want(200, "", postCalls, `{"a":1}{}`, with(jwt.MapClaims{"team": `Réseau "2"`}), keyHeader+": 1")
	for _, m := range s.messages() {
		if !strings.HasPrefix(m.sender, m.team+"/") || m.team != "billing" && m.team != `Réseau "2"` {
			t.Errorf("wrote %+v", m)
		}
	}
	s.want(200, "ok", "GET /healthz", "")
	s.want(401, "", "GET /metrics", "")
	s.want(200, `bytes_total{team="billing",topic="calls"} 6`, "GET /metrics", "", with(nil))
	s.want(200, `bytes_total{team="Réseau \"2\"",topic="calls"} 9`, "GET /metrics", "", with(nil))
}

func publicPEM(t *testing.T, keys ...crypto.Signer) (text []byte) {
	for _, key := range keys {
		der, err := x509.MarshalPKIXPublicKey(key.Public())
		must(t, err)
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})...)
	}
	return text
}

func TestPublicKeys(t *testing.T) {
	rsaKey, _ := rsa.GenerateKey(rand.Reader, 2048)
	ecKey, _ := ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	_, oldKey, _ := ed25519.GenerateKey(nil)
	_, newKey, _ := ed25519.GenerateKey(nil)
	for method, keys := range map[jwt.SigningMethod][]crypto.Signer{
		jwt.SigningMethodRS256: {rsaKey}, jwt.SigningMethodES384: {ecKey}, jwt.SigningMethodEdDSA: {oldKey, newKey},
	} {
		public := publicPEM(t, keys...)
		s := start(t, Options{Tokens: Tokens{PublicKeys: public, TeamClaim: "iss"}})
		for _, key := range keys {
			s.want(200, "", postCalls, "{}", bearer(t, method, key, jwt.MapClaims{"team": nil}))
		}
		s.want(401, "HS256", postCalls, "{}", bearer(t, jwt.SigningMethodHS256, public, nil))
	}
	for message, tokens := range map[string]Tokens{
		"openssl rand": {Secret: []byte("short")}, "not both": {Secret: secret, PublicKeys: publicPEM(t, ecKey)}, "need a key": {Issuer: "us"},
		"for HS256": {Secret: secret, Algorithm: "none"}, "for ES384": {PublicKeys: publicPEM(t, rsaKey, ecKey)}, "no key": {PublicKeys: secret},
		"-pubout": {PublicKeys: pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY"})},
	} {
		if _, err := New(Options{Tokens: tokens}); !errors.Is(err, fault.ErrUsage) || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, want %q", err, message)
		}
	}
}
