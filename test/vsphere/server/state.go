package main

import (
	"maps"
	"os"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/property"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

type fields = map[string]any

// state is what tests judge by. It is read from the simulator's objects and files, and never through the driver.
func (vc *vcenter) state() fields {
	if !vc.current().HoldClones {
		vc.clones.Wait()
	}
	registry := vc.service.Context.Map
	vms, tasks := []fields{}, map[string][]string{}
	for _, entity := range registry.All("VirtualMachine") {
		vm := entity.(*simulator.VirtualMachine)
		vc.locked(vm, func() {
			if folder := vc.nameOf(vm.Parent); folder != "vm" && folder != "templates" {
				vms = append(vms, vc.describe(vm))
				for _, task := range vm.RecentTask {
					tasks[vm.Name] = append(tasks[vm.Name], task.Value)
				}
			}
		})
	}
	switches := fields{}
	for _, entity := range registry.All("") {
		if dvs, ok := entity.(*simulator.DistributedVirtualSwitch); ok {
			switches[dvs.Name] = dvs.Uuid
		}
	}
	logins := len(vc.logins())

	vc.mutex.Lock()
	defer vc.mutex.Unlock()
	volumes := []string{}
	for _, file := range vc.volumes {
		if vc.exists(file) {
			volumes = append(volumes, file)
		}
	}
	return fields{
		"vms": vms, "volumes": volumes, "calls": maps.Clone(vc.calls), "logins": logins,
		"switches": switches, "tasks": tasks,
	}
}

func (vc *vcenter) describe(vm *simulator.VirtualMachine) fields {
	config := vm.Config
	attributes, vApp, disks, cards := fields{}, fields{}, []fields{}, []any{}
	manager := vc.service.Context.Map.CustomFieldsManager()
	for _, value := range vm.CustomValue {
		value := value.(*types.CustomFieldStringValue)
		attributes[object.CustomFieldDefList(manager.Field).ByKey(value.Key).Name] = value.Value
	}
	if config.VAppConfig != nil {
		for _, property := range config.VAppConfig.GetVmConfigInfo().Property {
			vApp[property.Id] = property.Value
		}
	}
	for _, device := range config.Hardware.Device {
		switch device := device.(type) {
		case *types.VirtualDisk:
			file := device.Backing.(types.BaseVirtualDeviceFileBackingInfo).GetVirtualDeviceFileBackingInfo().FileName
			disks = append(disks, fields{"file": file, "bytes": device.CapacityInBytes})
		case types.BaseVirtualEthernetCard:
			cards = append(cards, device.GetVirtualEthernetCard())
		}
	}
	return fields{
		"id": vm.Self.Value, "name": vm.Name, "uuid": config.Uuid, "instanceUuid": config.InstanceUuid,
		"folder": vc.nameOf(vm.Parent), "host": vc.nameOf(vm.Runtime.Host), "pool": vc.nameOf(vm.ResourcePool),
		"vmx": config.Files.VmPathName, "powerState": vm.Runtime.PowerState, "version": config.Version,
		"guestId": config.GuestId, "hostName": vm.Guest.HostName, "cpus": config.Hardware.NumCPU, "memory": config.Hardware.MemoryMB,
		"memoryLocked": config.MemoryReservationLockedToMax, "diskUuid": config.Flags.DiskUuidEnabled,
		"options": object.OptionValueList(config.ExtraConfig).StringMap(), "attributes": attributes, "vApp": vApp,
		"disks": disks, "cards": cards, "coresPerSocket": config.Hardware.NumCoresPerSocket,
	}
}

func (vc *vcenter) nameOf(ref *types.ManagedObjectReference) string {
	if ref == nil {
		return ""
	}
	return vc.service.Context.Map.Get(*ref).(mo.Entity).Entity().Name
}

func (vc *vcenter) exists(file string) bool {
	_, err := os.Stat(vc.pathOf(file))
	return err == nil
}

func (vc *vcenter) logins() (keys []string) {
	var manager mo.SessionManager
	ref := *vc.client.ServiceContent.SessionManager
	must(property.DefaultCollector(vc.client).RetrieveOne(vc.ctx, ref, []string{"sessionList"}, &manager))
	for _, session := range manager.SessionList {
		keys = append(keys, session.Key)
	}
	return keys
}

func (vc *vcenter) datastore(name string) *simulator.Datastore {
	return vc.service.Context.Map.Get(get(vc.finder().Datastore(vc.ctx, name)).Reference()).(*simulator.Datastore)
}
