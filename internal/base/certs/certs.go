// Package certs adds private certificates to those that the system trusts.
package certs

import "crypto/x509"

// Pool returns the system's certificates and the given ones. It is nil if the text has none.
func Pool(pem []byte) *x509.CertPool {
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	if !pool.AppendCertsFromPEM(pem) {
		return nil
	}
	return pool
}
