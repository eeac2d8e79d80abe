//go:build !race

package harness

// Race reports whether the tests, and so the gateway, run under the race detector.
const Race = false
