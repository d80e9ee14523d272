package main

import (
	"cmp"
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

const deployPrivilege = "VirtualMachine.Config.AddNewDisk"

// knobs are the faults that a test has asked for.
type knobs struct {
	// NoMemory fills every host, and FullHosts those that it names: their figures show it, and they refuse a power-on.
	NoMemory  bool
	FullHosts []string
	// PoolLimit fails every power-on, while the hosts have memory to spare.
	PoolLimit bool
	// Maintenance names the hosts that are in maintenance mode.
	Maintenance []string
	// NoSpace fails every clone.
	NoSpace bool
	// VsanFull fails every clone, and NoSwapSpace every power-on, with faults that only a message's key explains.
	VsanFull, NoSwapSpace bool
	// DiskLocked fails every reconfiguration that removes a device.
	DiskLocked bool
	// HoldClones keeps clones running until it is turned off.
	HoldClones bool
	// Denied are privileges that the user is said to lack. Only a move and a clone enforce one each.
	Denied []string
	// NoDrs and NoStorageDrs turn them off.
	NoDrs, NoStorageDrs bool
	// RoomAfterMove leaves a datastore cluster room for a clone only once another VM has been moved.
	RoomAfterMove bool
	// Inaccessible are the IDs of VMs whose files vCenter cannot reach, so that it knows neither configuration nor UUID.
	Inaccessible []string
	// Forbidden are the IDs of tasks or VMs that the user may not read.
	Forbidden []string
	// PageSize overrides the client's, as vCenter's own policy may.
	PageSize int32
}

type vcenter struct {
	ctx     context.Context
	client  *vim25.Client
	service *simulator.Service
	clones  sync.WaitGroup

	mutex   sync.Mutex
	knobs   knobs
	calls   map[string]int
	volumes []string
}

// ownCall marks the context of the server's own calls.
type ownCall struct{}

var startedTask = regexp.MustCompile(`_TaskResponse[^>]*><returnval type="Task">([^<]+)`)

// serveSDK answers only when the task that a call started has ended, unless clones are held.
// What a test sees then does not depend on how fast the machine is.
func (vc *vcenter) serveSDK(w http.ResponseWriter, r *http.Request) {
	answer := httptest.NewRecorder()
	vc.service.ServeSDK(answer, r)
	if match := startedTask.FindSubmatch(answer.Body.Bytes()); match != nil && !vc.current().HoldClones {
		vc.ended(types.ManagedObjectReference{Type: "Task", Value: string(match[1])})
	}
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = io.WriteString(w, vc.current().asVCenter(answer.Body.String()))
}

// intercept counts a client's call, and picks a stand-in for its target where a knob may change the answer.
func (vc *vcenter) intercept(ctx *simulator.Context, method *simulator.Method) (mo.Reference, types.BaseMethodFault) {
	if ctx.Value(ownCall{}) != nil {
		return nil, nil
	}
	vc.mutex.Lock()
	vc.calls[method.Name]++
	vc.mutex.Unlock()

	if read, ok := method.Body.(*types.RetrievePropertiesEx); ok {
		read.Options.MaxObjects = cmp.Or(vc.current().PageSize, read.Options.MaxObjects)
	}
	var standIn mo.Reference
	switch target := ctx.Map.Get(method.This).(type) {
	case *simulator.VirtualMachine:
		standIn = &faultyVM{target, vc}
	case *simulator.AuthorizationManager:
		standIn = &faultyAuthorization{target, vc}
	case *simulator.PropertyCollector:
		if method.Name == "CancelRetrievePropertiesEx" {
			standIn = &cancelingCollector{target}
		}
	case *simulator.ClusterComputeResource:
		standIn = &faultyCluster{target, vc}
	case *simulator.StorageResourceManager:
		standIn = &faultyStorageDrs{target, vc}
	}
	// The simulator prefers what the session knows under a reference to what a handler returns.
	if standIn != nil && ctx.Session != nil {
		method.This = types.ManagedObjectReference{Type: "StandIn", Value: method.This.Value}
	}
	return standIn, nil
}

type faultyVM struct {
	*simulator.VirtualMachine
	vc *vcenter
}

func (vm *faultyVM) PowerOnVMTask(ctx *simulator.Context, req *types.PowerOnVM_Task) soap.HasFault {
	var fault types.BaseMethodFault
	host := cmp.Or(req.Host, vm.Runtime.Host)
	switch knobs := vm.vc.current(); {
	case slices.Contains(knobs.Maintenance, vm.vc.nameOf(host)):
		fault = &types.InvalidState{}
	case !vm.hasWholeSockets():
		fault = &types.InvalidVmConfig{Property: "numCoresPerSocket"}
	case knobs.PoolLimit || knobs.isFull(vm.vc.nameOf(host)):
		fault = &types.InsufficientMemoryResourcesFault{}
	case knobs.NoSwapSpace || !vm.hasSwapSpace(ctx):
		fault = keyed(&types.GenericVmConfigFault{}, "vob.swap.extend.failed.status")
	default:
		// The simulator ignores the host that a power-on names.
		ctx.Update(vm.VirtualMachine, []types.PropertyChange{{Name: "runtime.host", Val: host}})
		return vm.VirtualMachine.PowerOnVMTask(ctx, req)
	}
	task := vm.failing(ctx, "powerOn", fault)
	return &methods.PowerOnVM_TaskBody{Res: &types.PowerOnVM_TaskResponse{Returnval: task}}
}

func (vm *faultyVM) ReconfigVMTask(ctx *simulator.Context, req *types.ReconfigVM_Task) soap.HasFault {
	removes := slices.ContainsFunc(req.Spec.DeviceChange, func(change types.BaseVirtualDeviceConfigSpec) bool {
		return change.GetVirtualDeviceConfigSpec().Operation == types.VirtualDeviceConfigSpecOperationRemove
	})
	if !removes || !vm.vc.current().DiskLocked {
		return vm.VirtualMachine.ReconfigVMTask(ctx, req)
	}
	task := vm.failing(ctx, "reconfigVm", &types.FileLocked{})
	return &methods.ReconfigVM_TaskBody{Res: &types.ReconfigVM_TaskResponse{Returnval: task}}
}

// CloneVMTask wraps the simulator's clone in a task that can be held without locking the template.
func (vm *faultyVM) CloneVMTask(ctx *simulator.Context, req *types.CloneVM_Task) soap.HasFault {
	vc := vm.vc
	if slices.Contains(vc.current().Denied, deployPrivilege) && vm.Config.Template {
		// This is the form of vCenter 8, and a move's refusal has the older one.
		missing := []types.NoPermissionEntityPrivileges{{Entity: req.Folder, PrivilegeIds: []string{deployPrivilege}}}
		return &methods.CloneVM_TaskBody{Fault_: simulator.Fault("", &types.NoPermission{MissingPrivileges: missing})}
	}
	if knobs := vc.current(); knobs.NoSpace || knobs.VsanFull {
		var fault types.BaseMethodFault = &types.NoDiskSpace{}
		if knobs.VsanFull {
			fault = keyed(&types.CannotCreateFile{}, "vob.vsan.clomd.needMoreDisks2")
		}
		task := vm.failing(ctx, "clone", fault)
		return &methods.CloneVM_TaskBody{Res: &types.CloneVM_TaskResponse{Returnval: task}}
	}
	task := simulator.CreateTask(vm.VirtualMachine, "clone", nil)
	task.Info.State = types.TaskInfoStateRunning
	ctx.Map.Put(task)
	var properties []types.VAppPropertyInfo
	if vApp := vm.Config.VAppConfig; vApp != nil {
		properties = vApp.GetVmConfigInfo().Property
	}

	vc.clones.Go(func() {
		for vc.current().HoldClones {
			time.Sleep(5 * time.Millisecond)
		}
		info := vc.clone(req, properties)
		vc.locked(task, func() { task.Info.State, task.Info.Result, task.Info.Error = info.State, info.Result, info.Error })
	})
	return &methods.CloneVM_TaskBody{Res: &types.CloneVM_TaskResponse{Returnval: task.Self}}
}

// clone mends three ways in which the simulator's differs from vCenter's: it drops the vApp section, it derives the
// BIOS UUID from the name, so that a VM made again would have its predecessor's, and it takes the template's host even
// where that is not the pool's.
func (vc *vcenter) clone(req *types.CloneVM_Task, properties []types.VAppPropertyInfo) types.TaskInfo {
	if req.Spec.Config == nil {
		req.Spec.Config = &types.VirtualMachineConfigSpec{}
	}
	req.Spec.Config.Uuid = uuid.NewString()
	if location := &req.Spec.Location; location.Host == nil {
		owner := get(object.NewResourcePool(vc.client, *location.Pool).Owner(vc.ctx))
		hosts := get(object.NewComputeResource(vc.client, owner.Reference()).Hosts(vc.ctx))
		location.Host = types.NewReference(hosts[0].Reference())
	}
	info := vc.ended(get(methods.CloneVM_Task(vc.ctx, vc.client, req)).Returnval)
	if made, ok := info.Result.(types.ManagedObjectReference); ok && len(properties) > 0 {
		spec := types.VirtualMachineConfigSpec{VAppConfig: adding(properties)}
		vc.wait(object.NewVirtualMachine(vc.client, made).Reconfigure(vc.ctx, spec))
	}
	return info
}

func (vm *faultyVM) failing(ctx *simulator.Context, name string, fault types.BaseMethodFault) types.ManagedObjectReference {
	run := func(*simulator.Task) (types.AnyType, types.BaseMethodFault) { return nil, fault }
	return simulator.CreateTask(vm.VirtualMachine, name, run).Run(ctx)
}

func keyed(fault types.BaseMethodFault, key string) types.BaseMethodFault {
	fault.GetMethodFault().FaultMessage = []types.LocalizableMessage{{Key: key, Message: "Kein Platz."}}
	return fault
}

type faultyAuthorization struct {
	*simulator.AuthorizationManager
	vc *vcenter
}

// HasPrivilegeOnEntities also denies a privilege that the simulator's copy of vCenter's list does not have.
func (m *faultyAuthorization) HasPrivilegeOnEntities(req *types.HasPrivilegeOnEntities) soap.HasFault {
	known := object.AuthorizationRoleList(m.RoleList).ByName("Admin").Privilege
	body := m.AuthorizationManager.HasPrivilegeOnEntities(req).(*methods.HasPrivilegeOnEntitiesBody)
	for _, entity := range body.Res.Returnval {
		for index, one := range entity.PrivAvailability {
			granted := slices.Contains(known, one.PrivId) && !slices.Contains(m.vc.current().Denied, one.PrivId)
			entity.PrivAvailability[index].IsGranted = granted
		}
	}
	return body
}

func (vc *vcenter) current() knobs {
	vc.mutex.Lock()
	defer vc.mutex.Unlock()
	return vc.knobs
}

func (vc *vcenter) ended(ref types.ManagedObjectReference) (info types.TaskInfo) {
	task := vc.service.Context.Map.Get(ref).(*simulator.Task)
	for {
		vc.locked(task, func() { info = task.Info })
		if info.State == types.TaskInfoStateSuccess || info.State == types.TaskInfoStateError {
			return info
		}
		time.Sleep(time.Millisecond)
	}
}

func (vc *vcenter) locked(object mo.Reference, work func()) {
	vc.service.Context.Map.WithLock(&simulator.Context{}, object, work)
}
