package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/oncehook/oncehook/test/harness"
)

func TestHelpNamesEveryFlagAndItsVariable(t *testing.T) {
	t.Parallel()
	r := harness.NewFake(t)
	output, code := r.Exec(nil, "--help")
	r.Equal("exit code", code, 0)
	r.Contains("the help", output, "serve", "dev", "health", "--version")

	shared := []string{"listen", "advertise-url", "max-body", "compression", "drain-timeout", "log-level", "log-format"}
	for command, own := range map[string][]string{
		"serve": {"brokers", "database", "node-id", "prefix", "transaction-timeout", "admin-key", "crc32-topics"},
		"dev":   {"demo", "kafka-listen"},
	} {
		output, code := r.Exec(nil, command, "--help")
		r.Equal("exit code", code, 0)
		for _, flag := range append(own, shared...) {
			r.Contains("the help of "+command, output, "--"+flag, "GATEWAY_"+strings.ToUpper(strings.ReplaceAll(flag, "-", "_")))
		}
	}
}

func TestVersionIsOneLine(t *testing.T) {
	t.Parallel()
	r := harness.NewFake(t)
	output, code := r.Exec(nil, "--version")
	if code != 0 || !regexp.MustCompile(`^\S.*\n$`).MatchString(output) {
		t.Errorf("exit code %d, output %q", code, output)
	}
}

func TestMistakeOnTheCommandLineIsNamed(t *testing.T) {
	t.Parallel()
	r := harness.NewFake(t)
	listen := "--listen=" + r.FreeAddress()
	for mention, args := range map[string][]string{
		"--brokers":              {"serve", listen},
		"--prefix":               r.ServeArgs(listen, "--prefx", "p"),
		"--transaction-timeout":  r.ServeArgs(listen, "--transaction-timeout", "10"),
		"--compression":          r.ServeArgs(listen, "--compression", "zip"),
		"--advertise-url":        r.ServeArgs(listen, "--advertise-url", "no-scheme:1"),
		"--max-body":             r.ServeArgs(listen, "--max-body", "0"),
		"--listen":               r.ServeArgs("--listen", "nonsense"),
		"address already in use": r.ServeArgs("--listen", strings.TrimPrefix(r.App(acknowledge), "http://")),
	} {
		output, code := r.Exec(nil, args...)
		r.Equal(fmt.Sprint(args, " fails"), code != 0, true)
		r.Contains(fmt.Sprint("the last words of ", args), output[max(0, len(output)-400):], mention)
	}
}

func TestOnlyLoopbackIsServedWithoutAKey(t *testing.T) {
	t.Parallel()
	r := harness.NewFake(t)
	_, port, err := net.SplitHostPort(r.FreeAddress())
	r.OK(err)
	for _, c := range []struct {
		args    []string
		mention string
	}{
		{r.ServeArgs("--listen", "0.0.0.0:"+port), "--admin-key"},
		{r.ServeArgs("--listen", ":"+port), "--admin-key"},
		{[]string{"dev", "--listen", "0.0.0.0:" + port}, "loopback"},
		{[]string{"dev", "--listen", r.FreeAddress(), "--kafka-listen", "0.0.0.0:" + port}, "loopback"},
	} {
		output, code := r.Exec(nil, c.args...)
		r.Equal(fmt.Sprint(c.args, " fails"), code != 0, true)
		r.Contains(fmt.Sprint("the last words of ", c.args), output[max(0, len(output)-400):], c.mention)
	}
}

func TestVariablesStandInForFlagsAndFlagsWin(t *testing.T) {
	t.Parallel()
	r := harness.New(t)
	g := r.Prepare()
	g.Args, g.Key = []string{"serve", "--prefix", r.Prefix}, "admin-key-0123456789abcdef"
	advertised := "http://" + r.FreeAddress()
	g.Env = []string{
		"GATEWAY_BROKERS=" + r.Brokers, "GATEWAY_LISTEN=" + g.Address, "GATEWAY_ADVERTISE_URL=" + advertised + "/",
		"GATEWAY_PREFIX=overridden", "GATEWAY_NODE_ID=node-a", "GATEWAY_DATABASE=named.db",
		"GATEWAY_ADMIN_KEY=" + g.Key, "GATEWAY_LOG_FORMAT=json",
	}
	g.Start()
	in, app := r.Topic(1), newInbox(r, acknowledge)
	r.Produce(harness.Numbered(in, 0, 1, 1)...)
	name := g.Subscribe(in, app.URL, nil)
	g.AwaitCommitted(name, 1)

	g.Equal("without the key", harness.Send("GET", g.URL+"/v1/subscriptions", nil).Status, 401)
	g.Equal("the publish URL", app.all()[0].Header.Get("X-Txn-Publish-Url"), advertised+"/v1/records?txn=required")
	members := groupMembers(r, r.Group(name))
	if len(members) != 1 || members[0].InstanceID == nil || *members[0].InstanceID != "node-a" {
		t.Errorf("the group's members are %+v, want the one static member node-a", members)
	}
	_, err := os.Stat(filepath.Join(g.Dir, "named.db"))
	g.OK(err)
	g.OK(g.Stop(syscall.SIGTERM))
	for line := range strings.Lines(g.Log()) {
		g.Equal("JSON in "+line, json.Valid([]byte(line)), true)
	}
	g.Contains("the log", g.Log(), g.Address)
}

func TestHealthCommandSucceedsOnlyWhileTheGatewayIsReady(t *testing.T) {
	t.Parallel()
	r := harness.New(t)
	healthy := func(g *harness.Gateway) bool {
		_, code := r.Exec(nil, "health", "--listen", g.Address)
		return code == 0
	}
	ready := r.Serve()
	r.Equal("ready", healthy(ready), true)
	r.OK(ready.Stop(syscall.SIGTERM))
	r.Equal("stopped", healthy(ready), false)

	unready := r.Prepare(r.ServeArgs("--brokers", r.FreeAddress())...)
	unready.Launch()
	unready.AwaitHTTP("/healthz", 200)
	r.Equal("without Kafka", healthy(unready), false)
}
