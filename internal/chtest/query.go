package chtest

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"
)

// Without keep-alive, no query meets a connection from before a restart, and no idle goroutines
// disturb a test that counts them.
var httpClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 2 * time.Minute}

// Query runs sql over plain HTTP, with none of the driver's code involved, and returns the output
// as TabSeparated text without its final newline. An error fails the test. Cleanup functions may call it.
func (s *Server) Query(tb testing.TB, sql string) string {
	tb.Helper()
	text, err := s.queryAs(s.User, s.Password, sql)
	if err != nil {
		tb.Fatalf("chtest: %s: %v", sql, err)
	}
	return text
}

func (s *Server) queryAs(user, password, sql string) (string, error) {
	// Buffering on the server turns a late exception into a status code.
	params := url.Values{"wait_end_of_query": {"1"}}
	if database := strings.TrimPrefix(s.httpURL.Path, "/"); database != "" {
		params.Set("database", database)
	}
	target := url.URL{Scheme: s.httpURL.Scheme, Host: s.HTTPAddr, Path: "/", RawQuery: params.Encode()}
	req, err := http.NewRequest(http.MethodPost, target.String(), strings.NewReader(sql))
	if err != nil {
		return "", err
	}
	req.SetBasicAuth(user, password)
	resp, err := httpClient.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return "", err
	}
	text := strings.TrimSuffix(string(body), "\n")
	if resp.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s", resp.Status, text)
	}
	return text, nil
}
