// Package kubetest is an in-memory API server for tests: client-go's fakes, with UIDs, versions and preconditions.
package kubetest

import (
	"encoding/json"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	machinefake "github.com/gardener/machine-controller-manager/pkg/client/clientset/versioned/typed/machine/v1alpha1/fake"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	corefake "k8s.io/client-go/kubernetes/typed/core/v1/fake"
	clienttesting "k8s.io/client-go/testing"
)

const Namespace = "ns"

var (
	Machines = v1alpha1.SchemeGroupVersion.WithResource("machines")
	Classes  = v1alpha1.SchemeGroupVersion.WithResource("machineclasses")
	Secrets  = corev1.SchemeGroupVersion.WithResource("secrets")
	// ErrDown is a failure that says nothing about the object.
	ErrDown = errors.New("the API server is down")
)

// Cluster is the API server behind the two fake clients. Its own methods act as another user would, and are not
// recorded in Requests.
type Cluster struct {
	Control *machinefake.FakeMachineV1alpha1
	Core    *corefake.FakeCoreV1

	t       *testing.T
	tracker clienttesting.ObjectTracker
	serial  atomic.Int64

	mutex    sync.Mutex
	requests []string
	hooks    map[string][]func() error
}

func New(t *testing.T) *Cluster {
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		t.Fatal(err)
	}
	c := &Cluster{
		// A fake runs one request at a time, so each client has its own.
		Control: &machinefake.FakeMachineV1alpha1{Fake: &clienttesting.Fake{}},
		Core:    &corefake.FakeCoreV1{Fake: &clienttesting.Fake{}},
		t:       t,
		tracker: clienttesting.NewObjectTracker(scheme, serializer.NewCodecFactory(scheme).UniversalDecoder()),
		hooks:   map[string][]func() error{},
	}
	c.Control.AddReactor("*", "*", c.react)
	c.Core.AddReactor("*", "*", c.react)
	return c
}

// Before queues hooks for a kind of request, such as "create secrets". Each of the next such requests first runs one
// hook, and fails with the hook's error if there is one.
func (c *Cluster) Before(request string, hooks ...func() error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.hooks[request] = append(c.hooks[request], hooks...)
}

// Fail answers the next requests of a kind with ErrDown.
func (c *Cluster) Fail(request string, times int) {
	for range times {
		c.Before(request, func() error { return ErrDown })
	}
}

// Requests returns the requests that were made since it was last called.
func (c *Cluster) Requests() (requests []string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	requests, c.requests = c.requests, nil
	return requests
}

// Object is a Machine, a MachineClass or a Secret.
type Object interface {
	runtime.Object
	metav1.Object
}

// Put stores a new version of the object. One without a UID gets a new one.
func (c *Cluster) Put(resource schema.GroupVersionResource, object Object) {
	c.stamp(object)
	c.Remove(resource, object)
	if err := c.tracker.Create(resource, object, object.GetNamespace()); err != nil {
		c.t.Error(err)
	}
}

func (c *Cluster) Remove(resource schema.GroupVersionResource, object Object) {
	_ = c.tracker.Delete(resource, object.GetNamespace(), object.GetName())
}

func (c *Cluster) NewMachine(name string) *v1alpha1.Machine {
	machine := &v1alpha1.Machine{ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: Namespace, CreationTimestamp: metav1.Now()}}
	c.Put(Machines, machine)
	return machine
}

// NewToken makes a token as the controller does, and returns user data that holds it.
func (c *Cluster) NewToken(id, secret string, life time.Duration) (userData []byte) {
	c.Put(Secrets, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "bootstrap-token-" + id, Namespace: metav1.NamespaceSystem},
		Type:       corev1.SecretTypeBootstrapToken,
		Data: map[string][]byte{
			"token-id": []byte(id), "token-secret": []byte(secret), "usage-bootstrap-authentication": []byte("true"),
			"expiration": []byte(time.Now().Add(life).Format(time.RFC3339)),
		},
	})
	return []byte("join --token=" + id + "." + secret + "\n")
}

func (c *Cluster) Machine(name string) *v1alpha1.Machine {
	return get[*v1alpha1.Machine](c, Machines, Namespace, name)
}

func (c *Cluster) Class(name string) *v1alpha1.MachineClass {
	return get[*v1alpha1.MachineClass](c, Classes, Namespace, name)
}

func (c *Cluster) Token(id string) *corev1.Secret {
	return get[*corev1.Secret](c, Secrets, metav1.NamespaceSystem, "bootstrap-token-"+id)
}

// TokenLife is the time until the token expires.
func (c *Cluster) TokenLife(id string) time.Duration {
	c.t.Helper()
	token := c.Token(id)
	if token == nil {
		c.t.Fatalf("there is no token %s", id)
	}
	expiry, err := time.Parse(time.RFC3339, string(token.Data["expiration"]))
	if err != nil {
		c.t.Fatal(err)
	}
	return time.Until(expiry)
}

// get returns nil for an object that is absent.
func get[Kind Object](c *Cluster, resource schema.GroupVersionResource, namespace, name string) Kind {
	object, _ := c.tracker.Get(resource, namespace, name)
	found, _ := object.(Kind)
	return found
}

func (c *Cluster) stamp(object Object) {
	object.SetResourceVersion(strconv.FormatInt(c.serial.Add(1), 10))
	if object.GetUID() == "" {
		object.SetUID(types.UID("uid-" + object.GetResourceVersion()))
	}
}

func (c *Cluster) react(action clienttesting.Action) (bool, runtime.Object, error) {
	resource := action.GetResource()
	if err := c.record(action.GetVerb() + " " + resource.Resource)(); err != nil {
		return true, nil, err
	}
	if name, stale := c.stale(action); stale {
		return true, nil, apierrors.NewConflict(resource.GroupResource(), name, errors.New("it has changed"))
	}
	_, result, err := clienttesting.ObjectReaction(c.tracker)(action)
	if object, ok := result.(Object); ok && err == nil && action.GetVerb() != "get" {
		c.Put(resource, object)
	}
	return true, result, err
}

func (c *Cluster) record(request string) (hook func() error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.requests = append(c.requests, request)
	if len(c.hooks[request]) == 0 {
		return func() error { return nil }
	}
	hook, c.hooks[request] = c.hooks[request][0], c.hooks[request][1:]
	return hook
}

// stale says whether the request has a precondition that the stored object does not meet.
func (c *Cluster) stale(action clienttesting.Action) (name string, stale bool) {
	var wanted metav1.PartialObjectMetadata
	switch action := action.(type) {
	case clienttesting.PatchActionImpl:
		name = action.Name
		_ = json.Unmarshal(action.Patch, &wanted)
	case clienttesting.DeleteActionImpl:
		name = action.Name
		if preconditions := action.DeleteOptions.Preconditions; preconditions != nil {
			wanted.UID = *preconditions.UID
		}
	}
	stored := get[Object](c, action.GetResource(), action.GetNamespace(), name)
	return name, stored != nil && ((wanted.UID != "" && wanted.UID != stored.GetUID()) ||
		(wanted.ResourceVersion != "" && wanted.ResourceVersion != stored.GetResourceVersion()))
}
