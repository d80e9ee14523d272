package main

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/simulator/esx"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

const movePrivilege = "Resource.ColdMigrate"

func (k knobs) isFull(host string) bool {
	return k.NoMemory || slices.Contains(k.FullHosts, host)
}

// showInFigures makes each host tell what the knobs say of it.
func (vc *vcenter) showInFigures(k knobs) {
	for _, entity := range vc.service.Context.Map.All("HostSystem") {
		host := entity.(*simulator.HostSystem)
		vc.locked(host, func() {
			host.Runtime.InMaintenanceMode = slices.Contains(k.Maintenance, host.Name)
			host.Summary.QuickStats.OverallMemoryUsage = esx.HostSystem.Summary.QuickStats.OverallMemoryUsage
			if k.isFull(host.Name) {
				host.Summary.QuickStats.OverallMemoryUsage = int32(host.Summary.Hardware.MemorySize >> 20)
			}
		})
	}
}

// hasSwapSpace tells whether a swap file of the VM's memory fits beside it.
func (vm *faultyVM) hasSwapSpace(ctx *simulator.Context) bool {
	return ctx.Map.Get(vm.Datastore[0]).(*simulator.Datastore).Summary.FreeSpace >= int64(vm.Config.Hardware.MemoryMB)<<20
}

// RelocateVMTask needs its privilege, and takes the VM's files along, which the simulator's leaves to do.
func (vm *faultyVM) RelocateVMTask(ctx *simulator.Context, req *types.RelocateVM_Task) soap.HasFault {
	if slices.Contains(vm.vc.current().Denied, movePrivilege) {
		fault := &types.NoPermission{Object: &vm.Self, PrivilegeId: movePrivilege}
		return &methods.RelocateVM_TaskBody{Fault_: simulator.Fault("", fault)}
	}
	if to := req.Spec.Datastore; to != nil && *to != vm.Datastore[0] {
		vm.moveFiles(ctx.Map.Get(vm.Datastore[0]).(*simulator.Datastore), ctx.Map.Get(*to).(*simulator.Datastore))
	}
	return vm.VirtualMachine.RelocateVMTask(ctx, req)
}

func (vm *faultyVM) moveFiles(from, to *simulator.Datastore) {
	files := &vm.Config.Files
	var vmx object.DatastorePath
	vmx.FromString(files.VmPathName)
	directory := path.Dir(vmx.Path)
	must(os.Rename(filepath.Join(from.Summary.Url, directory), filepath.Join(to.Summary.Url, directory)))

	names := []*string{&files.VmPathName, &files.LogDirectory, &files.SnapshotDirectory, &files.SuspendDirectory}
	for _, disk := range disksOf(vm.Config.Hardware.Device) {
		backing := disk.GetVirtualDevice().Backing.(*types.VirtualDiskFlatVer2BackingInfo)
		backing.Datastore = &to.Self
		names = append(names, &backing.FileName)
	}
	for _, name := range names {
		*name = strings.Replace(*name, "["+from.Name+"]", "["+to.Name+"]", 1)
	}
}
