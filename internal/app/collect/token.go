package collect

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/golang-jwt/jwt/v5"

	"github.com/orcsmith/orcsmith/internal/app/httpd"
	"github.com/orcsmith/orcsmith/internal/base/fault"
)

const (
	// DefaultTeamClaim names the claim that holds the team.
	DefaultTeamClaim = "team"

	topicsClaim = "topics"
	// localTeam is that of every request to a server which asks for no token.
	localTeam = "local"
	// With a slash and a sender's ID, a team fits the 256 bytes of a message's sender.
	maxTeamBytes = 128
	// Whoever has one token can try to guess the secret offline.
	minSecretBytes = 32
	clockSkew      = 30 * time.Second
)

// Tokens says which signed tokens are trusted.
type Tokens struct {
	// Either Secret or PublicKeys, in PEM, checks the signature. With neither, no token is asked for.
	Secret, PublicKeys []byte
	// Algorithm is the only one accepted. The default is the usual one for the key.
	Algorithm string
	// Issuer and Audience, if set, must be the token's.
	Issuer, Audience string
	TeamClaim        string
}

// Demanded reports whether requests need a token.
func (t *Tokens) Demanded() bool { return len(t.Secret)+len(t.PublicKeys) > 0 }

// grant is what a request may do.
type grant struct {
	team string
	// topics are names, or prefixes that end in a star.
	topics []string
}

func (g grant) allows(topic string) bool {
	return slices.ContainsFunc(g.topics, func(allowed string) bool {
		prefix, open := strings.CutSuffix(allowed, "*")
		return allowed == topic || open && strings.HasPrefix(topic, prefix)
	})
}

// gate decides who a request is from.
type gate func(*http.Request) (grant, error)

func (t *Tokens) gate() (gate, error) {
	if !t.Demanded() {
		if t.Algorithm+t.Issuer+t.Audience != "" {
			return nil, fault.Usage("the --jwt flags need a key: give --jwt-secret-file or --jwt-public-key")
		}
		return admitLocal, nil
	}
	keys, err := t.keys()
	if err != nil {
		return nil, err
	}
	algorithm := cmp.Or(t.Algorithm, algorithmsFor(keys[0])[0])
	for _, key := range keys {
		if fitting := algorithmsFor(key); !slices.Contains(fitting, algorithm) {
			return nil, fault.Usage("--jwt-algorithm is %s, but a key is for %s", algorithm, strings.Join(fitting, " or "))
		}
	}
	rules := []jwt.ParserOption{jwt.WithValidMethods([]string{algorithm}), jwt.WithExpirationRequired(), jwt.WithLeeway(clockSkew), jwt.WithIssuer(t.Issuer)}
	if t.Audience != "" {
		rules = append(rules, jwt.WithAudience(t.Audience))
	}
	parser, teamClaim := jwt.NewParser(rules...), cmp.Or(t.TeamClaim, DefaultTeamClaim)
	return func(request *http.Request) (grant, error) {
		token, claims := httpd.Bearer(request), jwt.MapClaims{}
		if token == "" {
			return grant{}, httpd.Refuse(http.StatusUnauthorized, "send a signed token (JWT) in the header Authorization: Bearer TOKEN")
		}
		var g grant
		_, err := parser.ParseWithClaims(token, claims, func(*jwt.Token) (any, error) { return jwt.VerificationKeySet{Keys: keys}, nil })
		if err == nil {
			g, err = grantOf(claims, teamClaim)
		}
		if err != nil {
			return grant{}, httpd.Refuse(http.StatusUnauthorized, "the token is refused: %v", err)
		}
		return g, nil
	}, nil
}

// admitLocal keeps web pages out, as any of them can make a browser post to loopback.
func admitLocal(request *http.Request) (grant, error) {
	err := httpd.CheckHost(request)
	if err == nil && new(http.CrossOriginProtection).Check(request) != nil {
		err = httpd.Refuse(http.StatusForbidden, "without a token this server takes no events from a web page")
	}
	return grant{localTeam, []string{"*"}}, err
}

func grantOf(claims jwt.MapClaims, teamClaim string) (grant, error) {
	team, _ := claims[teamClaim].(string)
	// With a slash, two teams could name the same sender, and hide each other's events.
	if team == "" || len(team) > maxTeamBytes || strings.Contains(team, "/") || strings.ContainsFunc(team, unicode.IsControl) {
		return grant{}, fmt.Errorf("its claim %q must name the team, in 1 to %d bytes of text with no slash", teamClaim, maxTeamBytes)
	}
	given, limited := claims[topicsClaim]
	if !limited {
		given = "*"
	}
	list, isList := given.([]any)
	if !isList {
		list = []any{given}
	}
	g := grant{team: team}
	for _, item := range list {
		topic, ok := item.(string)
		if !ok {
			return grant{}, fmt.Errorf("its claim %q must be a list of names", topicsClaim)
		}
		g.topics = append(g.topics, topic)
	}
	return g, nil
}

func (t *Tokens) keys() (keys []jwt.VerificationKey, _ error) {
	switch {
	case len(t.Secret) > 0 && len(t.PublicKeys) > 0:
		return nil, fault.Usage("give --jwt-public-key or a secret (--jwt-secret-file, ORCSMITH_JWT_SECRET), not both")
	case len(t.Secret) >= minSecretBytes:
		return append(keys, t.Secret), nil
	case len(t.Secret) > 0:
		return nil, fault.Usage("the secret for tokens has %d bytes, and needs %d: make one with openssl rand -hex 32", len(t.Secret), minSecretBytes)
	}
	for block, rest := pem.Decode(t.PublicKeys); block != nil; block, rest = pem.Decode(rest) {
		key, err := parseKey(block)
		if err == nil && algorithmsFor(key) == nil {
			err = errors.New("use a key for RSA, Ed25519, or ECDSA with P-256, P-384 or P-521")
		}
		if err != nil {
			return nil, fault.Usage("--jwt-public-key: %v", err)
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 {
		return nil, fault.Usage("--jwt-public-key: the file has no key in PEM, which starts with -----BEGIN PUBLIC KEY-----")
	}
	return keys, nil
}

func parseKey(block *pem.Block) (any, error) {
	switch block.Type {
	case "PUBLIC KEY":
		return x509.ParsePKIXPublicKey(block.Bytes)
	case "RSA PUBLIC KEY":
		return x509.ParsePKCS1PublicKey(block.Bytes)
	case "CERTIFICATE":
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, err
		}
		return certificate.PublicKey, nil
	default:
		return nil, fmt.Errorf("the file holds a %s: get the public key with openssl pkey -pubout -in FILE", block.Type)
	}
}

// algorithmsFor lists the algorithms that fit a key, with the usual one first.
func algorithmsFor(key any) []string {
	switch key := key.(type) {
	case []byte:
		return []string{"HS256", "HS384", "HS512"}
	case *rsa.PublicKey:
		return []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512"}
	case *ecdsa.PublicKey:
		return map[int][]string{256: {"ES256"}, 384: {"ES384"}, 521: {"ES512"}}[key.Params().BitSize]
	case ed25519.PublicKey:
		return []string{"EdDSA"}
	default:
		return nil
	}
}
