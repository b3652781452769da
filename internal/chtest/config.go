package chtest

import (
	_ "embed"
	"errors"
	"fmt"
	"html"
	"os"
	"path/filepath"
)

// The users of every server that this package starts. Only UserSecret has a password.
const (
	// UserDefault may do everything.
	UserDefault = "default"
	// UserSecret may do everything, given [SecretPassword].
	UserSecret = "secret"
	// UserReader has readonly=1 and may select from every table.
	UserReader = "reader"
	// UserPlain may read, write and alter tables, but neither read system.processes nor kill others' queries.
	UserPlain = "plain"
	// UserPlainReader has readonly=1 and may not read system.processes.
	UserPlainReader = "plainreader"
	// UserWriter may only insert.
	UserWriter = "writer"

	// SecretPassword is full of characters that a DSN has to escape.
	SecretPassword = "p@ss:w/ord?#"
)

//go:embed users.xml
var usersXML []byte

// Option configures a server.
type Option func(*config)

type config struct {
	timeZone string
	extraXML string
}

func newConfig(options []Option) config {
	c := config{timeZone: "UTC"}
	for _, option := range options {
		option(&c)
	}
	return c
}

// WithTimeZone sets the server's zone, which is otherwise UTC.
func WithTimeZone(name string) Option {
	return func(c *config) { c.timeZone = name }
}

// WithConfig adds elements such as <remote_servers> inside the root of the server's configuration.
func WithConfig(xml string) Option {
	return func(c *config) { c.extraXML += xml }
}

const configXML = `<clickhouse>
	<users_config>%s</users_config>
	<query_log>
		<database>system</database>
		<table>query_log</table>
	</query_log>
	%s
</clickhouse>
`

func (c config) write(dir string) error {
	users := filepath.Join(dir, "users.xml")
	text := fmt.Appendf(nil, configXML, html.EscapeString(users), c.extraXML)
	return errors.Join(os.WriteFile(users, usersXML, 0o600), os.WriteFile(filepath.Join(dir, configFile), text, 0o600))
}
