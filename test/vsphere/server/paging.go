package main

import (
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

// cancelingCollector has the one method that the simulator's lacks.
type cancelingCollector struct {
	*simulator.PropertyCollector
}

func (c *cancelingCollector) CancelRetrievePropertiesEx(ctx *simulator.Context, req *types.CancelRetrievePropertiesEx) soap.HasFault {
	for token := req.Token; token != ""; {
		page := c.ContinueRetrievePropertiesEx(ctx, &types.ContinueRetrievePropertiesEx{Token: token})
		if page.Fault() != nil {
			return &methods.CancelRetrievePropertiesExBody{Fault_: page.Fault()}
		}
		token = page.(*methods.ContinueRetrievePropertiesExBody).Res.Returnval.Token
	}
	return &methods.CancelRetrievePropertiesExBody{Res: &types.CancelRetrievePropertiesExResponse{}}
}
