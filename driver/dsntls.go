package driver

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"
)

// security gathers the keys about TLS.
type security struct {
	secure                    *bool
	skipVerify                bool
	serverName                string
	caFile, certFile, keyFile string
}

func (s *security) set(key, value string) (known bool, err error) {
	switch key {
	case "secure":
		s.secure = new(bool)
		*s.secure, err = parseFlag(value)
	case "skip_verify":
		s.skipVerify, err = parseFlag(value)
	case "tls_server_name":
		s.serverName = strings.TrimSpace(value)
	case "tls_ca_file":
		s.caFile = value
	case "tls_cert_file":
		s.certFile = value
	case "tls_key_file":
		s.keyFile = value
	default:
		return false, nil
	}
	return true, err
}

// tlsConfig returns nil for a connection in plain text.
func (s *security) tlsConfig(scheme string) (*tls.Config, error) {
	on := scheme == "https"
	if s.secure != nil {
		if strings.HasPrefix(scheme, "http") && on != *s.secure {
			return nil, fmt.Errorf("secure: it contradicts the scheme %s://", scheme)
		}
		on = *s.secure
	}
	if !on {
		if s.serverName+s.caFile+s.certFile+s.keyFile != "" {
			return nil, errors.New("secure: a tls_ key is given, but TLS is off; add secure=true or use https://")
		}
		return nil, nil
	}
	config := &tls.Config{ServerName: s.serverName, InsecureSkipVerify: s.skipVerify}
	if s.caFile != "" {
		pem, err := os.ReadFile(s.caFile)
		if err != nil {
			return nil, fmt.Errorf("tls_ca_file: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, errors.New("tls_ca_file: it holds no certificate in PEM form")
		}
	}
	if s.certFile != "" || s.keyFile != "" {
		pair, err := tls.LoadX509KeyPair(s.certFile, s.keyFile)
		if err != nil {
			return nil, fmt.Errorf("tls_cert_file and tls_key_file: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
