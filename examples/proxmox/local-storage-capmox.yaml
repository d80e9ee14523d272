# A MachineClass for local storage: each VM is a linked clone of its node's own template, and boots with Ignition.
# Its provider IDs suit a cloud controller manager and CSI plugin in capmox mode.
# The Secret has no url, so the driver needs the environment variables PVE_API, PVE_USER and PVE_PASSWORD.
# All values are made up.
apiVersion: v1
kind: Secret
metadata:
  name: proxmox-flatcar
  namespace: demo
stringData:
  userData: |
    {
      "ignition": { "version": "3.4.0" },
      "storage": {
        "files": [
          { "path": "/etc/hostname", "overwrite": true, "contents": { "source": "data:,<<MACHINE_NAME>>" } },
          { "path": "/var/lib/bootstrap-token", "mode": 384, "contents": { "source": "data:,<<BOOTSTRAP_TOKEN>>" } }
        ]
      }
    }
---
apiVersion: machine.sapcloud.io/v1alpha1
kind: MachineClass
metadata:
  name: proxmox-flatcar
  namespace: demo
provider: Proxmox
secretRef:
  name: proxmox-flatcar
  namespace: demo
providerSpec:
  region: r1
  providerIDFormat: uuid
  template:
    tags: [flatcar, stable]
  nodes: [pve1, pve2]
  clone:
    full: false
  cores: 2
  memoryMiB: 4096
  instanceType: small
  isoStorage: mcm-iso
  vmidRange:
    start: 20000
    end: 29999
  tags:
    kubernetes.io-cluster-demo: "1"
    kubernetes.io-role-node: "1"
    mcm-driver.resource-exhausted-retry: 5m
