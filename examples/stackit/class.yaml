# A MachineClass as Gardener's STACKIT extension renders it. One label is added, which sets how often the driver retries
# when STACKIT is out of capacity. All values are made up.
apiVersion: v1
kind: Secret
metadata:
  name: cloudprovider
  namespace: shoot--garden--demo
stringData:
  project-id: 11111111-2222-4333-8444-555555555555
  # The key file of a service account, as STACKIT issues it.
  serviceaccount.json: |
    {
      "credentials": {
        "kid": "66666666-7777-4888-8999-000000000000",
        "iss": "machines@sa.stackit.cloud",
        "sub": "aaaaaaaa-bbbb-4ccc-8ddd-eeeeeeeeeeee",
        "aud": "https://service-account.example.com",
        "privateKey": "the RSA key, in PEM form"
      }
    }
---
apiVersion: v1
kind: Secret
metadata:
  name: shoot--garden--demo-workers-z1-3c4d5
  namespace: shoot--garden--demo
stringData:
  userData: |
    #!/bin/bash
    echo "<<BOOTSTRAP_TOKEN>>" > /var/lib/bootstrap-token
    echo "<<MACHINE_NAME>>" > /var/lib/machine-name
---
apiVersion: machine.sapcloud.io/v1alpha1
kind: MachineClass
metadata:
  name: shoot--garden--demo-workers-z1-3c4d5
  namespace: shoot--garden--demo
provider: stackit
nodeTemplate:
  architecture: amd64
  capacity:
    cpu: "2"
    gpu: "0"
    memory: 4Gi
  instanceType: c2i.2
  region: eu01
  zone: eu01-1
secretRef:
  name: shoot--garden--demo-workers-z1-3c4d5
  namespace: shoot--garden--demo
credentialsSecretRef:
  name: cloudprovider
  namespace: shoot--garden--demo
providerSpec:
  region: eu01
  availabilityZone: eu01-1
  machineType: c2i.2
  keypairName: shoot--garden--demo
  networking:
    networkId: 3b1f6c0e-52a4-4d7b-9c11-7e0a5d2f8a01
  allowedAddresses: [100.96.0.0/11]
  bootVolume:
    size: 50
    performanceClass: storage_premium_perf4
    source:
      type: image
      id: 8e5c2a91-0f47-4b3d-8a6e-2d9b7c1f4e10
  securityGroups:
    - c47d9e12-6b3a-4f85-a0d2-1f5e8b7c3a04
  labels:
    mcm-driver.resource-exhausted-retry: 15m
