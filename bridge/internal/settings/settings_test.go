package settings

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

const kubeconfig = `{"apiVersion": "v1", "kind": "Config", "current-context": "c",
	"clusters": [{"name": "c", "cluster": {"server": "https://127.0.0.1:1"}}],
	"contexts": [{"name": "c", "context": {"cluster": "c"}}]}`

// parse reads the arguments after a good kubeconfig and bundle, in a folder with a few more files.
func parse(t *testing.T, variable, args string) (*Settings, error) {
	t.Chdir(t.TempDir())
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	for name, text := range map[string]string{
		"good": kubeconfig, "other": kubeconfig, "bundle.js": "", "garbage": "{{",
		"bad-ca": strings.Replace(kubeconfig, `"server"`, `"certificate-authority-data": "AAAA", "server"`, 1),
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv(periodVariable, variable)
	return Parse(strings.Fields("--target-kubeconfig=good --driver-bundle=bundle.js "+args), os.Getenv)
}

func mustParse(t *testing.T, variable, args string) *Settings {
	t.Helper()
	s, err := parse(t, variable, args)
	if err != nil {
		t.Fatalf("%s: %v", args, err)
	}
	return s
}

func TestThePeriod(t *testing.T) {
	for _, test := range []struct {
		variable, args string
		handedOver     string
		asksEvery      time.Duration
		warning        string
	}{
		{"", "", "", time.Minute, ""},
		{"20s", "", "", 20 * time.Second, ""},
		{"30m", "", "", time.Minute, ""},
		{"30m", "--resource-exhausted-retry=15s", "15s", 15 * time.Second, ""},
		{"30m", "--resource-exhausted-retry=0", "10m0s", time.Minute, ""},
		{"", "--resource_exhausted_retry 20m", "20m0s", time.Minute, ""},
		{"0", "", "", time.Minute, ""},
		{"", "--driver-endpoint=unix:s --resource-exhausted-retry=5m", "5m0s", time.Minute, "does not reach the driver"},
		{"30m", "--driver-endpoint=unix:s", "", time.Minute, ""},
	} {
		s := mustParse(t, test.variable, test.args)
		_, handedOver, _ := strings.Cut(strings.Join(s.DriverCommand(), " "), " --resource-exhausted-retry ")
		warnings := strings.Join(s.Warnings(), "\n")
		if handedOver != test.handedOver || s.Controller.ResourceExhaustedRetry.Duration != test.asksEvery ||
			!strings.Contains(warnings, test.warning) || (test.warning == "" && warnings != "") {
			t.Errorf("%+v: handed over %q, asks every %s, warns %q", test, handedOver, s.Controller.ResourceExhaustedRetry.Duration, warnings)
		}
	}
}

func TestTheLimitOfAWait(t *testing.T) {
	for _, test := range []struct{ variable, args, want string }{
		{"", "", "24h0m0s"},
		{"2h", "", "2h0m0s"},
		{"0", "", "0s"},
		{"2h", "--resource-exhausted-timeout=0", "0s"},
		{"0", "--resource-exhausted-timeout=24h", "24h0m0s"},
		{"", "--resource-exhausted-timeout=-1s", "--resource-exhausted-timeout must be 0 or more"},
		{"-1s", "", limitVariable + " must be"},
		{"1d", "--resource-exhausted-timeout=1h", limitVariable + " must be"},
	} {
		t.Setenv(limitVariable, test.variable)
		s, err := parse(t, "", test.args)
		if (err == nil && s.WaitLimit.String() != test.want) || (err != nil && !strings.HasPrefix(err.Error(), test.want)) {
			t.Errorf("%+v: got %+v, %v", test, s, err)
		}
	}
}

func TestTheClusters(t *testing.T) {
	if s := mustParse(t, "", ""); s.Target == nil || s.Control != s.Target {
		t.Errorf("one kubeconfig gave %v and %v", s.Control, s.Target)
	}
	if s := mustParse(t, "", "--control-kubeconfig=other --target-kubeconfig=none"); s.Control == nil || s.Target != nil {
		t.Errorf("no target gave %v and %v", s.Control, s.Target)
	}
}

func TestTheDriverGetsTheKubeconfigThatTheControllerUses(t *testing.T) {
	for args, want := range map[string]string{
		"":                           "good",
		"--control-kubeconfig=other": "other",
		"--control-kubeconfig=other --target-kubeconfig=none": "other",
	} {
		got := mustParse(t, "", args).DriverEnvironment()
		if !slices.Equal(got, []string{"MCM_DRIVER_CONTROL_KUBECONFIG=" + want, "MALLOC_ARENA_MAX=1"}) {
			t.Errorf("%s: got %v", args, got)
		}
	}
}

func TestLocalEndpointsNeedNoTLSAndNoBundle(t *testing.T) {
	for _, address := range []string{"unix:driver.sock", "unix:///run/driver.sock", "127.0.0.1:1", "[::1]:1", "LocalHost:1"} {
		if mustParse(t, "", "--driver-bundle=absent --driver-endpoint="+address).Endpoint == nil {
			t.Errorf("%s: no endpoint", address)
		}
	}
}

func TestEachProviderModuleReachesTheDriverAsOneArgument(t *testing.T) {
	command := mustParse(t, "", "--provider-module=a,b.mjs --provider-module -c.mjs").DriverCommand()
	if got := strings.Join(command[len(command)-2:], " "); got != "--provider-module=a,b.mjs --provider-module=-c.mjs" {
		t.Errorf("got %v", command)
	}
}

func TestBadSettingsAreRefusedByName(t *testing.T) {
	const files = " --driver-tls-cert=garbage --driver-tls-key=garbage --driver-tls-ca=garbage"
	for _, test := range []struct{ variable, args, want string }{
		{"", "--no-such-flag", "--no-such-flag"},
		{"", "--leader-elect false", `unexpected argument "false"`},
		{"", "--port=0", "invalid port"},
		{"", "--resource-exhausted-retry=30", "--resource-exhausted-retry"},
		{"", "--resource-exhausted-retry=-1s", "--resource-exhausted-retry must be 0 or more"},
		{"1d", "", periodVariable},
		{"-1m", "--resource-exhausted-retry=1m", periodVariable},
		{"", "--target-kubeconfig=absent", "--target-kubeconfig=absent: "},
		{"", "--target-kubeconfig=bundle.js", "--target-kubeconfig=bundle.js: "},
		{"", "--target-kubeconfig=bad-ca", "--target-kubeconfig=bad-ca: "},
		{"", "--target-kubeconfig=", "in-cluster"},
		{"", "--target-kubeconfig=none", "--control-kubeconfig cannot be empty"},
		{"", "--control-kubeconfig=garbage", "--control-kubeconfig=garbage: "},
		{"", "--control-kubeconfig=inClusterConfig", "in-cluster"},
		{"", "--driver-bundle=absent", "--driver-bundle: "},
		{"", "--driver-endpoint=unix:", "must be unix:PATH or HOST:PORT"},
		{"", "--driver-endpoint=:50051", "must be unix:PATH or HOST:PORT"},
		{"", "--driver-endpoint=http://localhost:1", "must be unix:PATH or HOST:PORT"},
		{"", "--driver-endpoint=localhost:65536", "must be unix:PATH or HOST:PORT"},
		{"", "--driver-endpoint=192.0.2.1:1", "not a loopback address"},
		{"", "--driver-endpoint=localhost.example:1", "not a loopback address"},
		{"", "--driver-endpoint=localhost:1 --driver-tls-ca=garbage", "needs all of"},
		{"", "--driver-endpoint=localhost:1" + files, "--driver-tls-cert and --driver-tls-key: "},
		{"", "--driver-endpoint=localhost:1 --provider-module=a.mjs", "--provider-module has no effect"},
		{"", files, "need --driver-endpoint"},
	} {
		if _, err := parse(t, test.variable, test.args); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}
