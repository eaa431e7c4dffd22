// Package manual tests that the manual's links lead somewhere, and that the messages which it quotes exist.
package manual
