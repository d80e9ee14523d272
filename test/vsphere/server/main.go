// Command server is a vCenter for tests: govmomi's simulator, with the faults that it lacks.
//
// It listens on loopback, prints its URL, and ends when its standard input does.
package main

import (
	"context"
	"encoding/pem"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25"
)

func main() {
	user := flag.String("user", "mcm@vsphere.local", "the only user")
	password := flag.String("password", "password", "that user's password")
	certificate := flag.String("certificate", "", "serve HTTPS, and write the certificate to this file")
	flag.Parse()

	model := simulator.VPX()
	model.Datastore, model.Pod, model.Pool, model.Machine = 2, 1, 1, 1
	defer model.Remove()
	must(model.Create())
	service := model.Service
	service.Listen = &url.URL{User: url.UserPassword(*user, *password)}
	service.RegisterSDK(model.Map())

	// The server's own calls go through this client, in process and past every fault.
	ctx := context.WithValue(context.Background(), ownCall{}, true)
	client := get(vim25.NewClient(ctx, service))
	vc := &vcenter{ctx: ctx, client: client, service: service, calls: map[string]int{}}
	vc.furnish()
	model.Map().Handler = vc.intercept

	mux := http.NewServeMux()
	mux.Handle("POST /sdk", checkingSchema(vc.serveSDK))
	mux.HandleFunc("POST /control/{command}", vc.serveControl)
	server := httptest.NewUnstartedServer(mux)
	if *certificate != "" {
		server.StartTLS()
		block := &pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}
		must(os.WriteFile(*certificate, pem.EncodeToMemory(block), 0o600))
	} else {
		server.Start()
	}
	fmt.Println(server.URL)
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func must(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func get[T any](value T, err error) T {
	must(err)
	return value
}
