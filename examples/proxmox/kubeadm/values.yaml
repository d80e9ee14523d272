# Helm values for one pool of kubeadm workers, as docs/proxmox-guide.md installs it. The addresses are made up.
sidecar:
  extraArgs:
    # kubeadm lets a node join only if its bootstrap token is in this group.
    - --bootstrap-token-auth-extra-groups=system:bootstrappers:kubeadm:default-node-token

machineClasses:
  small-1:
    provider: Proxmox
    secretName: user-data
    credentialsSecretName: proxmox
    # Tells the autoscaler what a Node of this class looks like, so that it can grow an empty pool.
    nodeTemplate:
      capacity: { cpu: 2, gpu: 0, memory: 4Gi }
      instanceType: small
      region: r1
      zone: pve1
    providerSpec:
      region: r1
      template: { id: 9000 }
      instanceType: small
      cores: 2
      memoryMiB: 4096
      rootDisk: { sizeGiB: 20 }
      # A VM's addresses follow from its VMID: VM 20000 gets the first address of each range, and so on.
      vmidRange: { start: 20000, end: 20049 }
      networks:
        - bridge: vmbr0
          ipv4:
            start: 10.0.2.20
            end: 10.0.2.69
            prefixLength: 24
            gateway: 10.0.2.1
            routes: [{ to: 10.1.0.0/16, via: 10.0.2.254 }]
          ipv6: { start: "fd00::20", end: "fd00::ff", prefixLength: 64, gateway: "fd00::1" }
          dns: { servers: [10.0.2.3], search: [example.com] }
        # This NIC has no address range, so it uses DHCP.
        - bridge: vmbr1
      isoStorage: mcm-iso
      pool: k8s
      tags: { kubernetes.io-cluster-demo: "1", kubernetes.io-role-node: "1" }

machineDeployments:
  workers:
    class: small-1
    replicas: 1
