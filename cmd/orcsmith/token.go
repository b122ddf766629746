package main

import (
	"os"
	"strings"

	"github.com/orcsmith/orcsmith/internal/base/charset"
	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// readToken returns the bearer token in a file, or else the one in the environment.
func readToken(file string) (string, error) {
	return readSecret("--token-file", file, "ORCSMITH_TOKEN", "the token")
}

// readSecret returns the one line of the file that a flag names, or else a variable's value.
func readSecret(flag, file, variable, what string) (string, error) {
	if file == "" {
		return strings.TrimSpace(os.Getenv(variable)), nil
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return "", fault.Usage("%s: %v", flag, err)
	}
	secret := strings.TrimSpace(string(charset.DecodeStream(text)))
	if secret == "" || strings.ContainsAny(secret, "\r\n") {
		return "", fault.Usage("%s: %s must hold one line, %s", flag, file, what)
	}
	return secret, nil
}
