# A MachineClass for shared storage such as Ceph, where one template serves every node. It uses an API token and
# cloud-init. docs/proxmox-guide.md shows how to prepare the Proxmox cluster. All values are made up.
apiVersion: v1
kind: Secret
metadata:
  name: proxmox-workers
  namespace: demo
stringData:
  url: https://pve1.example.com:8006, https://pve2.example.com:8006
  tokenID: mcm@pve!driver
  tokenSecret: 00000000-0000-0000-0000-000000000000
  # Unless the nodes have certificates from a public CA, add caCert with the content of /etc/pve/pve-root-ca.pem.
  userData: |
    #cloud-config
    write_files:
      - path: /var/lib/bootstrap-token
        permissions: "0600"
        content: <<BOOTSTRAP_TOKEN>>
---
apiVersion: machine.sapcloud.io/v1alpha1
kind: MachineClass
metadata:
  name: proxmox-workers
  namespace: demo
provider: Proxmox
secretRef:
  name: proxmox-workers
  namespace: demo
providerSpec:
  region: r1
  template:
    name: gardenlinux
  cores: 4
  memoryMiB: 8192
  cpuType: x86-64-v3
  rootDisk:
    sizeGiB: 50
  networks:
    - bridge: vmbr0
      vlan: 10
  isoStorage: mcm-iso
  pool: k8s
  tags:
    kubernetes.io-cluster-demo: "1"
    kubernetes.io-role-node: "1"
