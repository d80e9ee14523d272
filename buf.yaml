version: v2
modules:
  - path: proto
lint:
  use: [STANDARD, COMMENT_RPC, COMMENT_SERVICE]
  # The names of gRPC's health protocol are not ours to choose.
  ignore: [proto/grpc]
breaking:
  use: [FILE]
