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

// fromGRPC converts a gRPC error to one of MCM's. The codes have the same numbers up to Unauthenticated, and any higher
// one becomes Internal. The next number means Uninitialized to the controller, which would then act on a response that
// a gRPC error cannot carry.
func fromGRPC(err error) error {
	failure := grpcstatus.Convert(err)
	if failure.Code() > grpccodes.Unauthenticated {
		return machineError(codes.Internal, failure.Message())
	}
	// A remote driver, or a proxy in front of it, can have a lower limit on the size of a message than the bridge. gRPC
	// reports that as ResourceExhausted, but it is not a capacity shortage.
	if failure.Code() == grpccodes.ResourceExhausted && overLimit.MatchString(failure.Message()) {
		return machineError(codes.InvalidArgument, failure.Message())
	}
	return machineError(codes.Code(failure.Code()), failure.Message())
}

// machineError makes an error whose code the controller can read. The controller finds the code by matching square
// brackets in the text, so each unmatched one is replaced with a round one. This project's driver does that itself, but
// gRPC's own messages and other drivers do not.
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
