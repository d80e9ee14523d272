// Package relay implements the controller's Driver interface by forwarding each call over gRPC.
//
// No method returns a nil response, not even beside an error: the controller reads some without checking.
package relay

import (
	"context"
	"encoding/json"

	"github.com/gardener/machine-controller-manager/pkg/util/provider/driver"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machinecodes/codes"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machinecodes/status"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	"mcm-driver/bridge/internal/generated/driverv1"
)

const (
	// maxRequestBytes is the size above which the driver's gRPC server rejects a request. The bridge checks it first,
	// because gRPC's error code for that means "no capacity" to the controller.
	maxRequestBytes = 16 << 20
	waitingTrailer  = "mcm-driver-waiting"
)

// Relay is a Driver whose calls another process answers.
type Relay struct {
	client driverv1.DriverServiceClient
}

// Hold is what the driver's response to a create says about the capacity hold. MCM's types have no field for it.
type Hold struct {
	// Waiting means that the driver tells this Machine to wait for capacity.
	Waiting bool
	// Ended means that this create has ended a hold in which other Machines of the class were waiting.
	Ended bool
}

// New returns a Relay to the driver behind conn.
func New(conn grpc.ClientConnInterface) Relay {
	return Relay{driverv1.NewDriverServiceClient(conn)}
}

func (r Relay) CreateMachine(ctx context.Context, in *driver.CreateMachineRequest) (*driver.CreateMachineResponse, error) {
	out, _, err := r.CreateOrWait(ctx, in)
	return out, err
}

// CreateOrWait is like CreateMachine, but also returns what the driver said about the capacity hold.
func (r Relay) CreateOrWait(ctx context.Context, in *driver.CreateMachineRequest) (*driver.CreateMachineResponse, Hold, error) {
	var trailer metadata.MD
	out, err := call(ctx, r.client.CreateMachine, &driverv1.CreateMachineRequest{
		Machine: machine(in.Machine), MachineClass: class(in.MachineClass), Secret: secret(in.Secret, in.MachineClass),
	}, grpc.Trailer(&trailer))
	hold := Hold{Ended: out.GetHoldEnded()}
	if err != nil && len(trailer.Get(waitingTrailer)) > 0 {
		failure, _ := status.FromError(err)
		hold.Waiting = failure.Code() == codes.ResourceExhausted || failure.Code() == codes.Aborted
	}
	return &driver.CreateMachineResponse{
		ProviderID: out.GetProviderId(), NodeName: out.GetNodeName(), Addresses: addresses(out.GetAddresses()),
	}, hold, err
}

func (r Relay) InitializeMachine(ctx context.Context, in *driver.InitializeMachineRequest) (*driver.InitializeMachineResponse, error) {
	out, err := call(ctx, r.client.InitializeMachine, &driverv1.InitializeMachineRequest{
		Machine: machine(in.Machine), MachineClass: class(in.MachineClass), Secret: secret(in.Secret, in.MachineClass),
	})
	return &driver.InitializeMachineResponse{ProviderID: out.GetProviderId(), NodeName: out.GetNodeName()}, err
}

func (r Relay) DeleteMachine(ctx context.Context, in *driver.DeleteMachineRequest) (*driver.DeleteMachineResponse, error) {
	_, err := call(ctx, r.client.DeleteMachine, &driverv1.DeleteMachineRequest{
		Machine: machine(in.Machine), MachineClass: class(in.MachineClass), Secret: secret(in.Secret, in.MachineClass),
	})
	return &driver.DeleteMachineResponse{}, err
}

func (r Relay) GetMachineStatus(ctx context.Context, in *driver.GetMachineStatusRequest) (*driver.GetMachineStatusResponse, error) {
	out, err := call(ctx, r.client.GetMachineStatus, &driverv1.GetMachineStatusRequest{
		Machine: machine(in.Machine), MachineClass: class(in.MachineClass), Secret: secret(in.Secret, in.MachineClass),
	})
	return &driver.GetMachineStatusResponse{
		ProviderID: out.GetProviderId(), NodeName: out.GetNodeName(), Addresses: addresses(out.GetAddresses()),
	}, err
}

func (r Relay) ListMachines(ctx context.Context, in *driver.ListMachinesRequest) (*driver.ListMachinesResponse, error) {
	out, err := call(ctx, r.client.ListMachines, &driverv1.ListMachinesRequest{
		MachineClass: class(in.MachineClass), Secret: secret(in.Secret, in.MachineClass),
	})
	names := make(map[string]string, len(out.GetMachines()))
	for _, listed := range out.GetMachines() {
		names[listed.GetProviderId()] = listed.GetName()
	}
	return &driver.ListMachinesResponse{MachineList: names}, err
}

func (r Relay) GetVolumeIDs(ctx context.Context, in *driver.GetVolumeIDsRequest) (*driver.GetVolumeIDsResponse, error) {
	request := &driverv1.GetVolumeIDsRequest{}
	for _, spec := range in.PVSpecs {
		if spec == nil {
			continue
		}
		encoded, err := json.Marshal(spec)
		if err != nil {
			return &driver.GetVolumeIDsResponse{}, machineError(codes.InvalidArgument, err.Error())
		}
		request.PvSpecs = append(request.PvSpecs, encoded)
	}
	out, err := call(ctx, r.client.GetVolumeIDs, request)
	return &driver.GetVolumeIDsResponse{VolumeIDs: out.GetVolumeIds()}, err
}

// call sends the request once. Whether and when to repeat it is the controller's business.
func call[Request proto.Message, Response any](
	ctx context.Context,
	method func(context.Context, Request, ...grpc.CallOption) (*Response, error),
	request Request,
	options ...grpc.CallOption,
) (*Response, error) {
	if proto.Size(request) > maxRequestBytes {
		return nil, machineError(codes.InvalidArgument, "the Machine, its class and its Secret are over 16 MiB together")
	}
	response, err := method(ctx, request, options...)
	if err != nil {
		return nil, fromGRPC(err)
	}
	return response, nil
}
