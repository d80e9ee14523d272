# A MachineClass that clones a template into a DRS cluster, on a distributed port group. All values are made up.
apiVersion: v1
kind: Secret
metadata:
  name: vsphere-small
  namespace: shoot--garden--demo
stringData:
  vsphereHost: vcenter.example.com
  vsphereUsername: mcm@vsphere.local
  vspherePassword: example-password
  # Add vCenter's root certificate as caCert, unless the system trusts it.
  userData: |
    #!/bin/bash
    echo "<<BOOTSTRAP_TOKEN>>" > /var/lib/bootstrap-token
---
apiVersion: machine.sapcloud.io/v1alpha1
kind: MachineClass
metadata:
  name: vsphere-small
  namespace: shoot--garden--demo
provider: vsphere
secretRef:
  name: vsphere-small
  namespace: shoot--garden--demo
providerSpec:
  region: region1
  datacenter: dc1
  folder: gardener
  templateVM: templates/ubuntu-24.04
  computeCluster: cluster1
  datastoreCluster: fast
  network: nodes
  numCpus: 2
  memory: 4096
  systemDisk:
    size: 50
  tags:
    mcm.gardener.cloud/cluster: shoot--garden--demo
    mcm.gardener.cloud/role: node
    mcm-driver.resource-exhausted-retry: 5m
