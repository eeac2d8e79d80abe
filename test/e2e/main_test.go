// Package e2e tests the gateway binary from outside. The tests run the same on kfake and on Apache Kafka.
package e2e

import (
	"testing"

	"github.com/oncehook/oncehook/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
