package main

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/session"
	"github.com/vmware/govmomi/vim25/types"
)

// command holds the arguments of all commands.
type command struct {
	Knobs      knobs
	VM         string
	Name       string
	Names      []string
	Attributes map[string]string
	Options    map[string]string
	FirstClass bool
	Bytes      int64
}

// serveControl does what an operator, the CSI driver or upstream's provider would do, and answers with the state.
func (vc *vcenter) serveControl(w http.ResponseWriter, r *http.Request) {
	var args command
	must(json.NewDecoder(r.Body).Decode(&args))
	vm := object.NewVirtualMachine(vc.client, types.ManagedObjectReference{Type: "VirtualMachine", Value: args.VM})
	options := object.OptionValueListFromMap(args.Options)

	switch r.PathValue("command") {
	case "state":
	case "knobs":
		vc.mutex.Lock()
		vc.knobs = args.Knobs
		vc.mutex.Unlock()
	case "plant":
		vc.plant(args.Names, args.Attributes, options)
	case "attach":
		vc.attach(vm, args.FirstClass)
	case "options":
		vc.wait(vm.Reconfigure(vc.ctx, types.VirtualMachineConfigSpec{ExtraConfig: options}))
	case "rename":
		vc.wait(vm.Rename(vc.ctx, args.Name))
	case "snapshot":
		vc.wait(vm.CreateSnapshot(vc.ctx, "backup", "", false, false))
	case "remove":
		vc.wait(vm.PowerOff(vc.ctx))
		vc.wait(vm.Destroy(vc.ctx))
	case "free-space":
		datastore := vc.datastore(args.Name)
		vc.locked(datastore, func() { datastore.Summary.FreeSpace = args.Bytes })
	case "end-logins":
		must(session.NewManager(vc.client).TerminateSession(vc.ctx, vc.logins()))
	default:
		http.NotFound(w, r)
		return
	}
	must(json.NewEncoder(w).Encode(vc.state()))
}

// plant makes running VMs in the folder "gardener", with custom attributes as upstream's provider sets them.
func (vc *vcenter) plant(names []string, attributes map[string]string, options []types.BaseOptionValue) {
	fields := get(object.GetCustomFieldsManager(vc.client))
	for name := range attributes {
		if _, err := fields.FindKey(vc.ctx, name); err != nil {
			get(fields.Add(vc.ctx, name, "VirtualMachine", nil, nil))
		}
	}
	finder := vc.finder()
	folder := get(finder.Folder(vc.ctx, "/DC0/vm/gardener"))
	pool := get(finder.ResourcePool(vc.ctx, "/DC0/host/DC0_C0/Resources"))
	for _, name := range names {
		files := &types.VirtualMachineFileInfo{VmPathName: "[LocalDS_0]"}
		spec := types.VirtualMachineConfigSpec{Name: name, Files: files, ExtraConfig: options}
		made := vc.wait(folder.CreateVM(vc.ctx, spec, pool, nil)).(types.ManagedObjectReference)
		for name, value := range attributes {
			must(fields.Set(vc.ctx, made, get(fields.FindKey(vc.ctx, name)), value))
		}
		vc.wait(object.NewVirtualMachine(vc.client, made).PowerOn(vc.ctx))
	}
}

// attach adds a volume as the CSI driver does, with a first-class disk, or as the in-tree plug-in did.
func (vc *vcenter) attach(vm *object.VirtualMachine, firstClass bool) {
	devices := get(vm.Device(vc.ctx))
	datastore := get(vc.finder().Datastore(vc.ctx, "LocalDS_0"))
	name := fmt.Sprintf("volume-%s-%d", vm.Reference().Value, len(devices))
	file := datastore.Path(name + ".vmdk")
	disk := devices.CreateDisk(get(devices.FindDiskController("")), datastore.Reference(), file)
	disk.CapacityInKB = 1024
	if firstClass {
		disk.VDiskId = &types.ID{Id: name}
	}
	change := get(object.VirtualDeviceList{disk}.ConfigSpec(types.VirtualDeviceConfigSpecOperationAdd))
	vc.wait(vm.Reconfigure(vc.ctx, types.VirtualMachineConfigSpec{DeviceChange: change}))

	vc.mutex.Lock()
	defer vc.mutex.Unlock()
	vc.volumes = append(vc.volumes, file)
}
