# A MachineClass with both rootDiskSize and rootDiskType, so the driver creates the root volume itself.
# While no host has capacity, the driver keeps the volume and the port for the next create attempt.
# The objects are as Gardener renders them, and all values are made up.
apiVersion: v1
kind: Secret
metadata:
  name: cloudprovider
  namespace: shoot--garden--demo
stringData:
  authURL: https://keystone.example.com:5000/v3
  domainName: demo-domain
  tenantName: demo-project
  username: demo-user
  password: example-password
---
apiVersion: v1
kind: Secret
metadata:
  name: shoot--garden--demo-big-z1-4c5d6
  namespace: shoot--garden--demo
  labels:
    gardener.cloud/purpose: machineclass
stringData:
  userData: |
    #!/bin/bash
    echo "<<BOOTSTRAP_TOKEN>>" > /var/lib/bootstrap-token
    echo "<<MACHINE_NAME>>" > /var/lib/machine-name
---
apiVersion: machine.sapcloud.io/v1alpha1
kind: MachineClass
metadata:
  name: shoot--garden--demo-big-z1-4c5d6
  namespace: shoot--garden--demo
  labels:
    gardener.cloud/purpose: machineclass
    operatingSystemName: gardenlinux
    operatingSystemVersion: 1877.4.0
provider: OpenStack
nodeTemplate:
  architecture: amd64
  capacity:
    cpu: "8"
    gpu: "0"
    memory: 32Gi
  instanceType: m1.xlarge
  region: region1
  zone: region1-a
secretRef:
  name: shoot--garden--demo-big-z1-4c5d6
  namespace: shoot--garden--demo
credentialsSecretRef:
  name: cloudprovider
  namespace: shoot--garden--demo
providerSpec:
  apiVersion: openstack.machine.gardener.cloud/v1alpha1
  kind: MachineProviderConfig
  spec:
    region: region1
    availabilityZone: region1-a
    flavorName: m1.xlarge
    keyName: shoot--garden--demo
    imageID: 8e5c2a91-0f47-4b3d-8a6e-2d9b7c1f4e10
    networkID: 3b1f6c0e-52a4-4d7b-9c11-7e0a5d2f8a01
    subnetIDs:
      - c47d9e12-6b3a-4f85-a0d2-1f5e8b7c3a04
    podNetworkCIDRs:
      - 100.96.0.0/11
    rootDiskSize: 50
    rootDiskType: premium-ssd
    securityGroups:
      - shoot--garden--demo
    tags:
      example.com-team: payments
      kubernetes.io-arch: amd64
      kubernetes.io-cluster-shoot--garden--demo: "1"
      kubernetes.io-role-node: "1"
      networking.gardener.cloud-node-local-dns-enabled: "false"
      node.kubernetes.io-role: node
      worker.garden.sapcloud.io-group: big
      worker.gardener.cloud-cri-name: containerd
      worker.gardener.cloud-pool: big
      worker.gardener.cloud-system-components: "true"
