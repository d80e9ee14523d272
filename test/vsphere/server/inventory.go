package main

import (
	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/types"
)

// furnish adds to the simulator's default inventory what the tests' classes name.
func (vc *vcenter) furnish() {
	finder := vc.finder()
	root := get(finder.Folder(vc.ctx, "/DC0/vm"))
	get(get(root.CreateFolder(vc.ctx, "gardener")).CreateFolder(vc.ctx, "nested"))
	get(root.CreateFolder(vc.ctx, "other"))
	get(root.CreateFolder(vc.ctx, "templates"))

	vc.addTemplate("plain", "ubuntu64Guest")
	vc.addTemplate("ubuntu", "ubuntu64Guest", "instance-id", "hostname", "user-data", "password")
	vc.addTemplate("flatcar", "other4xLinux64Guest", "guestinfo.ignition.config.data")

	pod := get(finder.DatastoreCluster(vc.ctx, "DC0_POD0"))
	datastore := get(finder.Datastore(vc.ctx, "LocalDS_1"))
	vc.wait(pod.MoveInto(vc.ctx, []types.ManagedObjectReference{datastore.Reference()}))

	vc.addSwitch("east")
	vc.addSwitch("west")
}

func (vc *vcenter) addTemplate(name, guestID string, vAppProperties ...string) {
	vm := vc.copyOf("/DC0/vm/DC0_H0_VM0", "templates", name)
	spec := types.VirtualMachineConfigSpec{GuestId: guestID}
	var properties []types.VAppPropertyInfo
	for key, id := range vAppProperties {
		property := types.VAppPropertyInfo{Key: int32(key), Id: id, Value: "stale", UserConfigurable: types.NewBool(true)}
		properties = append(properties, property)
	}
	spec.VAppConfig = adding(properties)
	vc.wait(vm.Reconfigure(vc.ctx, spec))
	must(vm.MarkAsTemplate(vc.ctx))
}

// addSwitch makes a distributed switch on every host, with a port group whose name the other switch has too.
func (vc *vcenter) addSwitch(name string) {
	finder := vc.finder()
	folder := get(get(finder.Folder(vc.ctx, "/DC0/network")).CreateFolder(vc.ctx, name))
	created := vc.wait(folder.CreateDVS(vc.ctx, types.DVSCreateSpec{ConfigSpec: &types.DVSConfigSpec{Name: name}}))
	dvs := object.NewDistributedVirtualSwitch(vc.client, created.(types.ManagedObjectReference))
	members := &types.DVSConfigSpec{}
	for _, host := range get(finder.HostSystemList(vc.ctx, "*")) {
		member := types.DistributedVirtualSwitchHostMemberConfigSpec{Operation: "add", Host: host.Reference()}
		members.Host = append(members.Host, member)
	}
	vc.wait(dvs.Reconfigure(vc.ctx, members))
	vc.wait(dvs.AddPortgroup(vc.ctx, []types.DVPortgroupConfigSpec{{Name: "nodes"}}))
}

func (vc *vcenter) copyOf(source, folder, name string) *object.VirtualMachine {
	finder := vc.finder()
	pool := get(finder.ResourcePool(vc.ctx, "/DC0/host/DC0_C0/Resources")).Reference()
	spec := types.VirtualMachineCloneSpec{Location: types.VirtualMachineRelocateSpec{Pool: &pool}}
	vm := get(finder.VirtualMachine(vc.ctx, source))
	made := vc.wait(vm.Clone(vc.ctx, vc.folder(folder), name, spec))
	return object.NewVirtualMachine(vc.client, made.(types.ManagedObjectReference))
}

func adding(properties []types.VAppPropertyInfo) types.BaseVmConfigSpec {
	if len(properties) == 0 {
		return nil
	}
	spec := &types.VmConfigSpec{}
	for _, info := range properties {
		add := types.ArrayUpdateSpec{Operation: types.ArrayUpdateOperationAdd}
		spec.Property = append(spec.Property, types.VAppPropertySpec{ArrayUpdateSpec: add, Info: &info})
	}
	return spec
}

func (vc *vcenter) finder() *find.Finder {
	finder := find.NewFinder(vc.client, false)
	return finder.SetDatacenter(get(finder.Datacenter(vc.ctx, "/DC0")))
}

// wait gives the result of a task that must succeed.
func (vc *vcenter) wait(task *object.Task, err error) types.AnyType {
	info := vc.ended(get(task, err).Reference())
	if info.Error != nil {
		panic(info.Error.LocalizedMessage)
	}
	return info.Result
}
