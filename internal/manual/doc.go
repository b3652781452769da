// Package manual tests the README and docs: their code compiles, and their
// steps for installing work. The tests run the go command and gain nothing from
// -race, so they are left out under it.
package manual
