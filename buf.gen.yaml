version: v2
clean: true
plugins:
  - local: node_modules/.bin/protoc-gen-ts_proto
    out: src/driver/generated
    strategy: all
    opt:
      - outputServices=grpc-js
      - outputJsonMethods=false
      - esModuleInterop=true
      - importSuffix=.js
      - env=node
      - useExactTypes=false
      - enumsAsLiterals=true
      - comments=false
      - annotateFilesWithVersion=false
  # The bridge takes the health protocol from grpc-go, so only our own package is generated for it.
  - local: [go, run, -C, bridge, -trimpath, google.golang.org/protobuf/cmd/protoc-gen-go]
    out: bridge/internal/generated
    types: [mcm.driver.v1]
    opt: &go
      - module=mcm-driver/bridge/internal/generated
      - Mmcm/driver/v1/driver.proto=mcm-driver/bridge/internal/generated/driverv1
      - Mmcm/driver/v1/events.proto=mcm-driver/bridge/internal/generated/driverv1
      - Mmcm/driver/v1/metrics.proto=mcm-driver/bridge/internal/generated/driverv1
  - local: [go, run, -C, bridge, -trimpath, google.golang.org/grpc/cmd/protoc-gen-go-grpc]
    out: bridge/internal/generated
    types: [mcm.driver.v1]
    opt: *go
