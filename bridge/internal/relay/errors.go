package relay

import (
	"regexp"

	"github.com/gardener/machine-controller-manager/pkg/util/provider/machinecodes/codes"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machinecodes/status"
	grpccodes "google.golang.org/grpc/codes"
	grpcstatus "google.golang.org/grpc/status"
)

// overLimit is how grpc-go and grpc-js refuse a message for its size.
var overLimit = regexp.MustCompile(`(?i)^(grpc: )?(received|trying to send|attempted to send) message .*larger than`)

// fromGRPC keeps the code's number, which means the same on both sides up to Unauthenticated. The next number is
// Uninitialized to the controller, which would then act on a response that a gRPC error cannot carry.
func fromGRPC(err error) error {
	failure := grpcstatus.Convert(err)
	if failure.Code() > grpccodes.Unauthenticated {
		return machineError(codes.Internal, failure.Message())
	}
	// A driver elsewhere, or a proxy before it, can have a lower limit on a message than ours. That is no lack of room.
	if failure.Code() == grpccodes.ResourceExhausted && overLimit.MatchString(failure.Message()) {
		return machineError(codes.InvalidArgument, failure.Message())
	}
	return machineError(codes.Code(failure.Code()), failure.Message())
}

// machineError makes an error whose code the controller can read. It finds the code by matching square brackets in
// the text, so one without a partner becomes a round one. Our driver sees to that itself; gRPC's own texts and other
// drivers do not.
func machineError(code codes.Code, message string) error {
	text := []byte(message)
	var open []int
	for index, character := range text {
		switch {
		case character == '[':
			open = append(open, index)
		case character == ']' && len(open) == 0:
			text[index] = ')'
		case character == ']':
			open = open[:len(open)-1]
		}
	}
	for _, index := range open {
		text[index] = '('
	}
	return status.Error(code, string(text))
}
