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
