# A MachineClass for up to 50 VMs, each with static IPv4 and IPv6 addresses, a second NIC with DHCP, a data disk and
# a GPU. All values are made up.
apiVersion: v1
kind: Secret
metadata:
  name: proxmox-gpu
  namespace: demo
stringData:
  url: https://pve1.example.com:8006
  tokenID: mcm@pve!driver
  tokenSecret: 00000000-0000-0000-0000-000000000000
  # This user data only stores the bootstrap token. See kubeadm/user-data.yaml for user data that joins a cluster.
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
  name: proxmox-gpu
  namespace: demo
provider: Proxmox
secretRef:
  name: proxmox-gpu
  namespace: demo
providerSpec:
  region: r1
  template:
    id: 9000
  cores: 8
  memoryMiB: 32768
  dataDisks:
    - sizeGiB: 200
      backup: false
  pciDevices:
    - mapping: gpu
  # One VMID for each address: VM 20000 has 10.0.10.100 and fd00:10::100.
  vmidRange: { start: 20000, end: 20049 }
  networks:
    - bridge: vmbr0
      vlan: 10
      queues: 8
      ipv4:
        start: 10.0.10.100
        end: 10.0.10.149
        prefixLength: 24
        gateway: 10.0.10.1
        routes:
          - { to: 10.20.0.0/16, via: 10.0.10.2 }
      ipv6:
        start: "fd00:10::100"
        end: "fd00:10::1ff"
        prefixLength: 64
        gateway: "fd00:10::1"
      dns:
        servers: [10.0.10.53]
        search: [example.com]
    - bridge: vmbr0
      vlan: 20
  isoStorage: mcm-iso
  pool: k8s
  startOnBoot: true
  vmTags: [gpu, team-a]
  tags:
    kubernetes.io-cluster-demo: "1"
    kubernetes.io-role-node: "1"
