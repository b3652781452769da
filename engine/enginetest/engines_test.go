package enginetest

import (
	"testing"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/engine/chhttp"
	"github.com/arrowhouse-go/arrowhouse/engine/embedded"
	"github.com/arrowhouse-go/arrowhouse/engine/native"
	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
	"github.com/arrowhouse-go/arrowhouse/runstream"
)

func TestMain(m *testing.M) { ch.Main(m) }

type onWatch = func(string, runstream.Progress)

func TestNative(t *testing.T) {
	t.Parallel()
	server := engine.ServerConfig{Hosts: []string{ch.New(t).NativeAddr}}
	Run(t, Subject{Open: func(report onWatch) (engine.DeliveryI, error) {
		return native.New(native.Config{Config: engine.Config{OnWatch: report}, ServerConfig: server})
	}})
}

func TestHTTP(t *testing.T) {
	t.Parallel()
	server := engine.ServerConfig{Hosts: []string{ch.New(t).HTTPAddr}, Confined: true}
	Run(t, Subject{Confined: true, Open: func(report onWatch) (engine.DeliveryI, error) {
		return chhttp.New(chhttp.Config{Config: engine.Config{OnWatch: report}, ServerConfig: server})
	}})
}

var embeddedSubject = Subject{Confined: true, NoQueryID: true, Open: func(report onWatch) (engine.DeliveryI, error) {
	return embedded.New(embedded.Config{Config: engine.Config{OnWatch: report}})
}}

func TestEmbedded(t *testing.T) {
	t.Parallel()
	Run(t, embeddedSubject)
}
