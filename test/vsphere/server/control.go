package main

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/google/uuid"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/session"
	"github.com/vmware/govmomi/vim25/mo"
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
	Folder     string
	FirstClass bool
	Inside     bool
	On         bool
	Bytes      int64
	Cores      int32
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
		vc.showInFigures(args.Knobs)
		vc.showDrs(args.Knobs)
	case "join-pod":
		pod := get(vc.finder().DatastoreCluster(vc.ctx, "DC0_POD0"))
		vc.wait(pod.MoveInto(vc.ctx, []types.ManagedObjectReference{vc.datastore(args.Name).Self}))
	case "plant":
		vc.plant(args.Names, args.Attributes, options)
	case "attach":
		vc.attach(vm, args.FirstClass, args.Inside)
	case "detach":
		disks := disksOf(get(vm.Device(vc.ctx)))
		must(vm.RemoveDevice(vc.ctx, true, disks[len(disks)-1]))
	case "move-root":
		vc.moveRoot(vm)
	case "add-disk":
		vc.editTemplate(args.Name, func(template *object.VirtualMachine) { vc.addDisk(template, args.Name+"/second", false) })
	case "pin-cards":
		vc.editTemplate(args.Name, vc.pinCards)
	case "one-socket":
		spec := types.VirtualMachineConfigSpec{NumCPUs: args.Cores, NumCoresPerSocket: &args.Cores}
		vc.editTemplate(args.Name, func(template *object.VirtualMachine) { vc.wait(template.Reconfigure(vc.ctx, spec)) })
	case "copy":
		vc.replicate(vm, args.Folder, args.Name)
	case "move":
		vc.wait(vc.folder(args.Folder).MoveInto(vc.ctx, []types.ManagedObjectReference{vm.Reference()}))
	case "power":
		vc.wait(map[bool]func(context.Context) (*object.Task, error){true: vm.PowerOn, false: vm.PowerOff}[args.On](vc.ctx))
	case "add-datacenter":
		datacenter := get(object.NewRootFolder(vc.client).CreateDatacenter(vc.ctx, args.Name))
		get(get(datacenter.Folders(vc.ctx)).VmFolder.CreateFolder(vc.ctx, "gardener"))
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
	folder := vc.folder("gardener")
	pool := get(vc.finder().ResourcePool(vc.ctx, "/DC0/host/DC0_C0/Resources"))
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

// replicate makes what a backup tool restores. Only the instance UUID is new, since vCenter keeps that unique.
func (vc *vcenter) replicate(vm *object.VirtualMachine, folder, name string) {
	var original mo.VirtualMachine
	must(vm.Properties(vc.ctx, vm.Reference(), []string{"config", "customValue"}, &original))
	config := &types.VirtualMachineConfigSpec{Uuid: original.Config.Uuid, ExtraConfig: original.Config.ExtraConfig}
	// The simulator puts a clone's files into the directory of its name, which a renamed original still has.
	made := vc.wait(vm.Clone(vc.ctx, vc.folder(folder), uuid.NewString(), types.VirtualMachineCloneSpec{Config: config}))
	replica := object.NewVirtualMachine(vc.client, made.(types.ManagedObjectReference))
	vc.wait(replica.Rename(vc.ctx, name))
	for _, value := range original.CustomValue {
		value := value.(*types.CustomFieldStringValue)
		must(get(object.GetCustomFieldsManager(vc.client)).Set(vc.ctx, replica.Reference(), value.Key, value.Value))
	}
	vc.wait(replica.PowerOn(vc.ctx))
}

func (vc *vcenter) folder(name string) *object.Folder {
	return get(vc.finder().Folder(vc.ctx, "/DC0/vm/"+name))
}
