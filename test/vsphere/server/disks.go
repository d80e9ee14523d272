package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

// attach adds a volume as the CSI driver does, with a first-class disk, or as the in-tree plug-in or a person does.
func (vc *vcenter) attach(vm *object.VirtualMachine, firstClass, inside bool) {
	count := len(disksOf(get(vm.Device(vc.ctx))))
	name := fmt.Sprintf("volume-%s-%d", vm.Reference().Value, count)
	if inside {
		name = fmt.Sprintf("%[1]s/%[1]s_%[2]d", get(vm.ObjectName(vc.ctx)), count)
	}
	vc.track(vc.addDisk(vm, name, firstClass))
}

func (vc *vcenter) addDisk(vm *object.VirtualMachine, name string, firstClass bool) (file string) {
	devices := get(vm.Device(vc.ctx))
	datastore := get(vc.finder().Datastore(vc.ctx, "LocalDS_0"))
	file = datastore.Path(name + ".vmdk")
	disk := devices.CreateDisk(get(devices.FindDiskController("")), datastore.Reference(), file)
	disk.CapacityInKB = 1024
	if firstClass {
		disk.VDiskId = &types.ID{Id: name}
	}
	change := get(object.VirtualDeviceList{disk}.ConfigSpec(types.VirtualDeviceConfigSpecOperationAdd))
	vc.wait(vm.Reconfigure(vc.ctx, types.VirtualMachineConfigSpec{DeviceChange: change}))
	return file
}

// moveRoot does what a Storage vMotion of one disk does, which the simulator's leaves out.
func (vc *vcenter) moveRoot(ref *object.VirtualMachine) {
	vm := vc.service.Context.Map.Get(ref.Reference()).(*simulator.VirtualMachine)
	backing := disksOf(vm.Config.Hardware.Device)[0].GetVirtualDevice().Backing.(*types.VirtualDiskFlatVer2BackingInfo)
	moved := "[LocalDS_0] moved-" + vm.Self.Value + ".vmdk"
	for _, end := range []string{".vmdk", "-flat.vmdk"} {
		pathOf := func(file string) string { return vc.pathOf(strings.TrimSuffix(file, ".vmdk") + end) }
		must(os.Rename(pathOf(backing.FileName), pathOf(moved)))
	}
	vc.locked(vm, func() { backing.FileName = moved })
	vc.track(moved)
}

func (vc *vcenter) track(file string) {
	vc.mutex.Lock()
	defer vc.mutex.Unlock()
	vc.volumes = append(vc.volumes, file)
}

// DestroyTask leaves a detached disk in the VM's directory, as vCenter does (govmomi issue 332). The simulator would
// remove the whole directory.
func (vm *faultyVM) DestroyTask(ctx *simulator.Context, req *types.Destroy_Task) soap.HasFault {
	vc := vm.vc
	vc.mutex.Lock()
	for _, file := range vc.volumes {
		if strings.HasPrefix(file, vm.Config.Files.LogDirectory+"/") {
			vm.Config.Files.LogDirectory = vm.Config.Files.VmPathName
		}
	}
	vc.mutex.Unlock()
	return vm.VirtualMachine.DestroyTask(ctx, req)
}

func disksOf(devices object.VirtualDeviceList) object.VirtualDeviceList {
	return devices.SelectByType((*types.VirtualDisk)(nil))
}

// pathOf is where the simulator keeps a file of LocalDS_0.
func (vc *vcenter) pathOf(file string) string {
	return filepath.Join(vc.datastore("LocalDS_0").Summary.Url, strings.TrimPrefix(file, "[LocalDS_0] "))
}
