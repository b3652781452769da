package chtest

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
)

const (
	nativeDSNVar = "ARROWHOUSE_TEST_NATIVE_DSN"
	httpDSNVar   = "ARROWHOUSE_TEST_HTTP_DSN"
)

// external describes a ClickHouse that the user runs.
func external(nativeDSN, httpDSN string) (*Server, error) {
	nativeURL, err := parseDSN(nativeDSNVar, nativeDSN)
	if err != nil {
		return nil, err
	}
	httpURL, err := parseDSN(httpDSNVar, httpDSN)
	if err != nil {
		return nil, err
	}
	password, _ := httpURL.User.Password()
	return &Server{
		NativeAddr:       nativeURL.Host,
		DirectNativeAddr: nativeURL.Host,
		HTTPAddr:         httpURL.Host,
		User:             cmp.Or(httpURL.User.Username(), UserDefault),
		Password:         password,
		nativeURL:        *nativeURL,
		httpURL:          *httpURL,
	}, nil
}

// parseDSN does not quote the DSN or the parser's error, as either may hold a password.
func parseDSN(name, dsn string) (*url.URL, error) {
	parsed, err := url.Parse(dsn)
	if err == nil {
		_, _, err = net.SplitHostPort(parsed.Host)
	}
	if err != nil {
		return nil, fmt.Errorf("chtest: %s must have the form scheme://user:password@host:port/database; set both %s and %s, or neither",
			name, nativeDSNVar, httpDSNVar)
	}
	return parsed, nil
}
