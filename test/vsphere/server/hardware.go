package main

import (
	"fmt"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/types"
)

// editTemplate runs a change, which vCenter allows only on a VM.
func (vc *vcenter) editTemplate(name string, change func(*object.VirtualMachine)) {
	template := get(vc.finder().VirtualMachine(vc.ctx, "/DC0/vm/templates/"+name))
	pool := get(vc.finder().ResourcePool(vc.ctx, "/DC0/host/DC0_C0/Resources"))
	must(template.MarkAsVirtualMachine(vc.ctx, *pool, nil))
	change(template)
	must(template.MarkAsTemplate(vc.ctx))
}

// pinCards gives a VM a second card, and each card a manual MAC address, an NSX port and a port of its switch.
func (vc *vcenter) pinCards(vm *object.VirtualMachine) {
	backing := get(get(vc.finder().Network(vc.ctx, "DC0_DVPG0")).EthernetCardBackingInfo(vc.ctx))
	must(vm.AddDevice(vc.ctx, get(object.VirtualDeviceList{}.CreateEthernetCard("vmxnet3", backing))))
	for index, device := range get(vm.Device(vc.ctx)).SelectByType((*types.VirtualEthernetCard)(nil)) {
		card := device.(types.BaseVirtualEthernetCard).GetVirtualEthernetCard()
		card.AddressType, card.MacAddress = "manual", fmt.Sprint("00:50:56:00:00:0", index)
		card.ExternalId = fmt.Sprint("port-", index)
		card.Backing.(*types.VirtualEthernetCardDistributedVirtualPortBackingInfo).Port.PortKey = fmt.Sprint(index)
		must(vm.EditDevice(vc.ctx, device))
	}
}

// hasWholeSockets tells whether the VM's CPUs fill its sockets, without which it cannot start.
func (vm *faultyVM) hasWholeSockets() bool {
	hardware := vm.Config.Hardware
	return hardware.NumCoresPerSocket == nil || hardware.NumCPU%*hardware.NumCoresPerSocket == 0
}
