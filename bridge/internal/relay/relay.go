// Package relay implements the controller's Driver interface by forwarding each call over gRPC.
//
// No method returns a nil response, not even beside an error: the controller reads some without checking.
package relay

import (
	"context"
	"encoding/json"

	"github.com/gardener/machine-controller-manager/pkg/util/provider/driver"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machinecodes/codes"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"mcm-driver/bridge/internal/generated/driverv1"
)

// maxRequestBytes is where gRPC itself refuses a request, with a code that means "no capacity" to the controller.
const maxRequestBytes = 16 << 20

type relay struct {
	client driverv1.DriverServiceClient
}

// New returns a Driver whose calls the driver behind conn answers.
func New(conn grpc.ClientConnInterface) driver.Driver {
	return relay{driverv1.NewDriverServiceClient(conn)}
}

func (r relay) CreateMachine(ctx context.Context, in *driver.CreateMachineRequest) (*driver.CreateMachineResponse, error) {
	out, err := call(ctx, r.client.CreateMachine, &driverv1.CreateMachineRequest{
		Machine: machine(in.Machine), MachineClass: class(in.MachineClass), Secret: secret(in.Secret),
	})
	return &driver.CreateMachineResponse{
		ProviderID: out.GetProviderId(), NodeName: out.GetNodeName(), Addresses: addresses(out.GetAddresses()),
	}, err
}

func (r relay) InitializeMachine(ctx context.Context, in *driver.InitializeMachineRequest) (*driver.InitializeMachineResponse, error) {
	out, err := call(ctx, r.client.InitializeMachine, &driverv1.InitializeMachineRequest{
		Machine: machine(in.Machine), MachineClass: class(in.MachineClass), Secret: secret(in.Secret),
	})
	return &driver.InitializeMachineResponse{ProviderID: out.GetProviderId(), NodeName: out.GetNodeName()}, err
}

func (r relay) DeleteMachine(ctx context.Context, in *driver.DeleteMachineRequest) (*driver.DeleteMachineResponse, error) {
	_, err := call(ctx, r.client.DeleteMachine, &driverv1.DeleteMachineRequest{
		Machine: machine(in.Machine), MachineClass: class(in.MachineClass), Secret: secret(in.Secret),
	})
	return &driver.DeleteMachineResponse{}, err
}

func (r relay) GetMachineStatus(ctx context.Context, in *driver.GetMachineStatusRequest) (*driver.GetMachineStatusResponse, error) {
	out, err := call(ctx, r.client.GetMachineStatus, &driverv1.GetMachineStatusRequest{
		Machine: machine(in.Machine), MachineClass: class(in.MachineClass), Secret: secret(in.Secret),
	})
	return &driver.GetMachineStatusResponse{
		ProviderID: out.GetProviderId(), NodeName: out.GetNodeName(), Addresses: addresses(out.GetAddresses()),
	}, err
}

func (r relay) ListMachines(ctx context.Context, in *driver.ListMachinesRequest) (*driver.ListMachinesResponse, error) {
	out, err := call(ctx, r.client.ListMachines, &driverv1.ListMachinesRequest{
		MachineClass: class(in.MachineClass), Secret: secret(in.Secret),
	})
	names := make(map[string]string, len(out.GetMachines()))
	for _, listed := range out.GetMachines() {
		names[listed.GetProviderId()] = listed.GetName()
	}
	return &driver.ListMachinesResponse{MachineList: names}, err
}

func (r relay) GetVolumeIDs(ctx context.Context, in *driver.GetVolumeIDsRequest) (*driver.GetVolumeIDsResponse, error) {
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
) (*Response, error) {
	if proto.Size(request) > maxRequestBytes {
		return nil, machineError(codes.InvalidArgument, "the Machine, its class and its Secret are over 16 MiB together")
	}
	response, err := method(ctx, request)
	if err != nil {
		return nil, fromGRPC(err)
	}
	return response, nil
}
