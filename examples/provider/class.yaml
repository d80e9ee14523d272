# A MachineClass for the ToyCloud that `node dist/cloud.mjs` starts on this machine.
apiVersion: machine.sapcloud.io/v1alpha1
kind: MachineClass
metadata:
  name: toy-pool
  namespace: default
provider: ToyCloud
providerSpec:
  cluster: playground
  image: debian-12
  diskGiB: 20
secretRef:
  name: toy-pool
  namespace: default
---
apiVersion: v1
kind: Secret
metadata:
  name: toy-pool
  namespace: default
stringData:
  url: http://127.0.0.1:8642
  token: not-a-real-secret
  userData: |
    #!/bin/sh
    echo "join the cluster as <<MACHINE_NAME>> with <<BOOTSTRAP_TOKEN>>"
