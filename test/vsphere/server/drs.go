package main

import (
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

// showDrs makes each cluster and datastore cluster tell what the knobs say of it.
func (vc *vcenter) showDrs(k knobs) {
	for _, entity := range vc.service.Context.Map.All("") {
		vc.locked(entity, func() {
			switch entity := entity.(type) {
			case *simulator.ClusterComputeResource:
				entity.ConfigurationEx.(*types.ClusterConfigInfoEx).DrsConfig.Enabled = types.NewBool(!k.NoDrs)
			case *simulator.StoragePod:
				entity.PodStorageDrsEntry.StorageDrsConfig.PodConfig.Enabled = !k.NoStorageDrs
			}
		})
	}
}

type faultyCluster struct {
	*simulator.ClusterComputeResource
	vc *vcenter
}

// PlaceVm is refused without DRS (govmomi issue 1712).
func (c *faultyCluster) PlaceVm(ctx *simulator.Context, req *types.PlaceVm) soap.HasFault {
	if c.vc.current().NoDrs {
		return &methods.PlaceVmBody{Fault_: simulator.Fault("", &types.InvalidState{})}
	}
	return c.ClusterComputeResource.PlaceVm(ctx, req)
}

type faultyStorageDrs struct {
	*simulator.StorageResourceManager
	vc *vcenter
}

// RecommendDatastores takes the pod alone, and refuses an initialVmConfig without disks, as vCenter 8.0.3 does
// (terraform-provider-vsphere issue 2556). The simulator recommends nothing without one.
func (m *faultyStorageDrs) RecommendDatastores(ctx *simulator.Context, req *types.RecommendDatastores) soap.HasFault {
	selection := &req.StorageSpec.PodSelectionSpec
	for _, config := range selection.InitialVmConfig {
		if len(config.Disk) == 0 {
			fault := &types.InvalidArgument{InvalidProperty: "spec.initialVmConfig.disk"}
			return &methods.RecommendDatastoresBody{Fault_: simulator.Fault("", fault)}
		}
	}
	knobs := m.vc.current()
	if !knobs.NoStorageDrs {
		selection.InitialVmConfig = []types.VmPodConfigForPlacement{{StoragePod: *selection.StoragePod}}
	}
	body := m.StorageResourceManager.RecommendDatastores(ctx, req).(*methods.RecommendDatastoresBody)
	if knobs.RoomAfterMove && body.Res != nil {
		result := &body.Res.Returnval
		if disallow := req.StorageSpec.DisallowPrerequisiteMoves; disallow != nil && *disallow {
			result.Recommendations = nil
		}
		for index, one := range result.Recommendations {
			move := &types.StorageMigrationAction{Destination: ctx.Map.Any("Datastore").Reference()}
			result.Recommendations[index].Action = append([]types.BaseClusterAction{move}, one.Action...)
		}
	}
	return body
}
