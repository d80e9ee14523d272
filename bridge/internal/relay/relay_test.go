package relay

import (
	"context"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/driver"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machinecodes/codes"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machinecodes/status"
	"google.golang.org/grpc"
	grpccodes "google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	grpcstatus "google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	pb "mcm-driver/bridge/internal/generated/driverv1"
)

// peer stands in for the connection. It records each request, and gives the one answer that it has.
type peer struct {
	grpc.ClientConnInterface
	answer   proto.Message
	err      error
	trailer  metadata.MD
	requests []proto.Message
}

func (p *peer) Invoke(_ context.Context, _ string, request, response any, options ...grpc.CallOption) error {
	for _, option := range options {
		if wanted, ok := option.(grpc.TrailerCallOption); ok {
			*wanted.TrailerAddr = p.trailer
		}
	}
	p.requests = append(p.requests, request.(proto.Message))
	if p.answer != nil {
		proto.Merge(response.(proto.Message), p.answer)
	}
	return p.err
}

func (p *peer) expectRequest(t *testing.T, want proto.Message) {
	t.Helper()
	if len(p.requests) != 1 || !proto.Equal(p.requests[0], want) {
		t.Errorf("sent %v, want only %v", p.requests, want)
	}
}

// everyCall makes the six calls with the same objects.
func everyCall(ctx context.Context, d driver.Driver, in driver.CreateMachineRequest) map[string]func() (any, error) {
	return map[string]func() (any, error){
		"create":     func() (any, error) { return d.CreateMachine(ctx, &in) },
		"initialize": func() (any, error) { return d.InitializeMachine(ctx, (*driver.InitializeMachineRequest)(&in)) },
		"delete":     func() (any, error) { return d.DeleteMachine(ctx, (*driver.DeleteMachineRequest)(&in)) },
		"status":     func() (any, error) { return d.GetMachineStatus(ctx, (*driver.GetMachineStatusRequest)(&in)) },
		"list": func() (any, error) {
			return d.ListMachines(ctx, &driver.ListMachinesRequest{MachineClass: in.MachineClass, Secret: in.Secret})
		},
		"volumes": func() (any, error) {
			cinder := corev1.PersistentVolumeSource{Cinder: &corev1.CinderPersistentVolumeSource{VolumeID: "v1"}}
			specs := []*corev1.PersistentVolumeSpec{nil, {PersistentVolumeSource: cinder}}
			return d.GetVolumeIDs(ctx, &driver.GetVolumeIDsRequest{PVSpecs: specs})
		},
	}
}

func TestEachCallCarriesItsRequestAndItsAnswer(t *testing.T) {
	created := time.Unix(1_800_000_000, 0)
	labels, annotations := map[string]string{"node": "n"}, map[string]string{"a": "b"}
	data := map[string][]byte{"userData": {0xff, 0}}
	in := driver.CreateMachineRequest{
		Machine: &v1alpha1.Machine{
			ObjectMeta: metav1.ObjectMeta{
				Name: "worker", Namespace: "ns", UID: "uid", Labels: labels, Annotations: annotations,
				CreationTimestamp: metav1.NewTime(created), DeletionTimestamp: &metav1.Time{Time: created},
			},
			Spec: v1alpha1.MachineSpec{ProviderID: "old"},
			Status: v1alpha1.MachineStatus{
				CurrentStatus: v1alpha1.CurrentStatus{Phase: v1alpha1.MachineFailed},
				LastOperation: v1alpha1.LastOperation{ErrorCode: "ResourceExhausted"},
			},
		},
		MachineClass: &v1alpha1.MachineClass{
			ObjectMeta: metav1.ObjectMeta{
				Name: "small", Namespace: "ns", Annotations: map[string]string{"MCM-Driver.retry-now": "1", "mcm-drivers": "2"},
			},
			Provider: "OpenStack", SecretRef: &corev1.SecretReference{Name: "data"}, CredentialsSecretRef: &corev1.SecretReference{Name: "login"},
			ProviderSpec: runtime.RawExtension{Raw: []byte(`{"a":1}`)}, NodeTemplate: &v1alpha1.NodeTemplate{Zone: "z"},
		},
		Secret: &corev1.Secret{Data: data},
	}
	m := &pb.Machine{
		Name: "worker", Namespace: "ns", Uid: "uid", ProviderId: "old", Labels: labels, Annotations: annotations,
		CreationTime: timestamppb.New(created), Deleting: true, Phase: "Failed", ErrorCode: "ResourceExhausted",
	}
	c := &pb.MachineClass{
		Name: "small", Namespace: "ns", Provider: "OpenStack", ProviderSpec: []byte(`{"a":1}`), Zone: "z",
		Annotations: map[string]string{"MCM-Driver.retry-now": "1"},
	}
	s := &pb.Secret{Data: data, Name: "login"}
	wire := []*pb.Address{{Type: "InternalIP", Address: "10.0.0.1"}}
	node := []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "10.0.0.1"}}

	for name, test := range map[string]struct {
		request, answer proto.Message
		want            any
	}{
		"create": {
			&pb.CreateMachineRequest{Machine: m, MachineClass: c, Secret: s},
			&pb.CreateMachineResponse{ProviderId: "id", NodeName: "n", Addresses: wire},
			&driver.CreateMachineResponse{ProviderID: "id", NodeName: "n", Addresses: node},
		},
		"initialize": {
			&pb.InitializeMachineRequest{Machine: m, MachineClass: c, Secret: s},
			&pb.InitializeMachineResponse{ProviderId: "id", NodeName: "n"},
			&driver.InitializeMachineResponse{ProviderID: "id", NodeName: "n"},
		},
		"delete": {&pb.DeleteMachineRequest{Machine: m, MachineClass: c, Secret: s}, nil, &driver.DeleteMachineResponse{}},
		"status": {
			&pb.GetMachineStatusRequest{Machine: m, MachineClass: c, Secret: s},
			&pb.GetMachineStatusResponse{ProviderId: "id", NodeName: "n", Addresses: wire},
			&driver.GetMachineStatusResponse{ProviderID: "id", NodeName: "n", Addresses: node},
		},
		"list": {
			&pb.ListMachinesRequest{MachineClass: c, Secret: s},
			&pb.ListMachinesResponse{Machines: []*pb.ListedMachine{{ProviderId: "1", Name: "a"}, {ProviderId: "2", Name: "a", Leftover: true}}},
			&driver.ListMachinesResponse{MachineList: map[string]string{"1": "a", "2": "a"}},
		},
		"volumes": {
			&pb.GetVolumeIDsRequest{PvSpecs: [][]byte{[]byte(`{"cinder":{"volumeID":"v1"}}`)}},
			&pb.GetVolumeIDsResponse{VolumeIds: []string{"v1"}},
			&driver.GetVolumeIDsResponse{VolumeIDs: []string{"v1"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := &peer{answer: test.answer}
			got, err := everyCall(t.Context(), New(p), in)[name]()
			if err != nil || !reflect.DeepEqual(got, test.want) {
				t.Errorf("got %+v, %v; want %+v", got, err, test.want)
			}
			p.expectRequest(t, test.request)
		})
	}
}

func TestTheOrphanCollectorsStandInHasNoCreationTime(t *testing.T) {
	p := &peer{}
	standIn := &v1alpha1.Machine{ObjectMeta: metav1.ObjectMeta{Name: "gone"}}
	_, _ = New(p).DeleteMachine(t.Context(), &driver.DeleteMachineRequest{Machine: standIn, MachineClass: &v1alpha1.MachineClass{}})
	p.expectRequest(t, &pb.DeleteMachineRequest{Machine: &pb.Machine{Name: "gone"}, MachineClass: &pb.MachineClass{}})
}

func TestASecretWithoutSeparateCredentialsHasItsOwnName(t *testing.T) {
	if got := secret(&corev1.Secret{}, &v1alpha1.MachineClass{SecretRef: &corev1.SecretReference{Name: "data"}}); got.Name != "data" {
		t.Errorf("got %q", got.Name)
	}
}

func TestACreateTellsOfTheHold(t *testing.T) {
	waiting := metadata.Pairs(waitingTrailer, "")
	for _, test := range []struct {
		peer peer
		want Hold
	}{
		{peer{err: grpcstatus.Error(grpccodes.ResourceExhausted, ""), trailer: waiting}, Hold{Waiting: true}},
		{peer{err: grpcstatus.Error(grpccodes.Aborted, ""), trailer: waiting}, Hold{Waiting: true}},
		{peer{err: grpcstatus.Error(grpccodes.ResourceExhausted, "")}, Hold{}},
		{peer{err: grpcstatus.Error(grpccodes.Internal, ""), trailer: waiting}, Hold{}},
		{peer{trailer: waiting}, Hold{}},
		{peer{answer: &pb.CreateMachineResponse{HoldEnded: proto.Bool(true)}}, Hold{Ended: true}},
	} {
		if _, got, _ := New(&test.peer).CreateOrWait(t.Context(), &driver.CreateMachineRequest{}); got != test.want {
			t.Errorf("%+v: got %+v", test, got)
		}
	}
}

func TestEveryCodeArrivesOnceAndBesideAResponse(t *testing.T) {
	for code := grpccodes.Canceled; code <= grpccodes.Unauthenticated+2; code++ {
		want := code.String()
		if code > grpccodes.Unauthenticated {
			want = "Internal"
		}
		p := &peer{err: grpcstatus.Error(code, "why")}
		for name, call := range everyCall(t.Context(), New(p), driver.CreateMachineRequest{}) {
			response, err := call()
			if decoded, ok := status.FromError(err); !ok || decoded.Code().String() != want || decoded.Message() != "why" {
				t.Errorf("%s: %s arrived as %v", name, code, err)
			}
			if reflect.ValueOf(response).IsNil() {
				t.Errorf("%s: %s came with a nil response", name, code)
			}
		}
		if len(p.requests) != 6 {
			t.Errorf("%s: six calls made %d requests", code, len(p.requests))
		}
	}
}

func TestTheControllerDecodesAnyText(t *testing.T) {
	for text, want := range map[string]string{"a [b": "a (b", "a] b [c]": "a) b [c]", "a] [b": "a) (b", "[a [b]] é": "[a [b]] é", "": ""} {
		if decoded, _ := status.FromError(machineError(codes.NotFound, text)); decoded.Message() != want {
			t.Errorf("%q arrived as %q, want %q", text, decoded.Message(), want)
		}
	}
	random, alphabet := rand.New(rand.NewPCG(1, 2)), []rune("[[]]a é\n")
	round := strings.NewReplacer("[", "(", "]", ")")
	for range 5000 {
		text := make([]rune, random.IntN(12))
		for index := range text {
			text[index] = alphabet[random.IntN(len(alphabet))]
		}
		decoded, ok := status.FromError(machineError(codes.ResourceExhausted, string(text)))
		if !ok || decoded.Code() != codes.ResourceExhausted || round.Replace(decoded.Message()) != round.Replace(string(text)) {
			t.Fatalf("%q arrived as %v", string(text), decoded)
		}
	}
}

func TestAnOversizedRequestIsNotALackOfCapacity(t *testing.T) {
	p := &peer{}
	huge := &corev1.Secret{Data: map[string][]byte{"userData": make([]byte, maxRequestBytes)}}
	_, err := New(p).CreateMachine(t.Context(), &driver.CreateMachineRequest{Secret: huge})
	if decoded, _ := status.FromError(err); decoded.Code() != codes.InvalidArgument || len(p.requests) > 0 {
		t.Errorf("got %v after %d requests", err, len(p.requests))
	}
}

func TestAnotherLimitOnAMessageIsNotALackOfCapacity(t *testing.T) {
	for message, want := range map[string]codes.Code{
		"Received message larger than max (5000000 vs 4194304)":        codes.InvalidArgument,
		"grpc: received message larger than max (5000000 vs. 4194304)": codes.InvalidArgument,
		"the flavor is larger than any host":                           codes.ResourceExhausted,
	} {
		p := &peer{err: grpcstatus.Error(grpccodes.ResourceExhausted, message)}
		_, err := New(p).CreateMachine(t.Context(), &driver.CreateMachineRequest{})
		if decoded, _ := status.FromError(err); decoded.Code() != want {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}
