package faultproxy

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Certs is a throwaway certificate authority with one server certificate, valid for 127.0.0.1
// and localhost, and one client certificate.
type Certs struct {
	// PEM files that last until the test ends.
	CAFile, ClientCertFile, ClientKeyFile string

	roots          *x509.CertPool
	server, client tls.Certificate
}

// NewCerts generates a new authority and its certificates.
func NewCerts(tb testing.TB) *Certs {
	tb.Helper()
	ca := issue(tb, nil, &x509.Certificate{
		Subject:               pkix.Name{CommonName: "faultproxy CA"},
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign,
	})
	c := &Certs{roots: x509.NewCertPool()}
	c.roots.AddCert(ca.Leaf)
	c.server = issue(tb, &ca, &x509.Certificate{
		Subject:     pkix.Name{CommonName: "faultproxy server"},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	})
	c.client = issue(tb, &ca, &x509.Certificate{
		Subject:     pkix.Name{CommonName: "faultproxy client"},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})

	clientKey, err := x509.MarshalPKCS8PrivateKey(c.client.PrivateKey)
	if err != nil {
		tb.Fatal(err)
	}
	dir := tb.TempDir()
	c.CAFile = writePEM(tb, filepath.Join(dir, "ca.pem"), "CERTIFICATE", ca.Leaf.Raw)
	c.ClientCertFile = writePEM(tb, filepath.Join(dir, "client.pem"), "CERTIFICATE", c.client.Leaf.Raw)
	c.ClientKeyFile = writePEM(tb, filepath.Join(dir, "client-key.pem"), "PRIVATE KEY", clientKey)
	return c
}

// ServerConfig returns a configuration for [WithTLS]. Pass [tls.RequireAndVerifyClientCert] for
// mutual TLS, or [tls.NoClientCert].
func (c *Certs) ServerConfig(clientAuth tls.ClientAuthType) *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{c.server}, ClientCAs: c.roots, ClientAuth: clientAuth}
}

// ClientConfig returns a configuration that trusts the authority and offers the client certificate.
func (c *Certs) ClientConfig() *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{c.client}, RootCAs: c.roots}
}

// issue gives template a new key and has issuer sign it. A nil issuer makes it self-signed.
func issue(tb testing.TB, issuer *tls.Certificate, template *x509.Certificate) tls.Certificate {
	tb.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		tb.Fatal(err)
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore = time.Now().Add(-time.Hour)
	template.NotAfter = time.Now().Add(24 * time.Hour)
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	if err != nil {
		tb.Fatal(err)
	}
	leaf, err := x509.ParseCertificate(der)
	if err != nil {
		tb.Fatal(err)
	}
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
}

func writePEM(tb testing.TB, path, blockType string, der []byte) string {
	tb.Helper()
	if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: blockType, Bytes: der}), 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}
