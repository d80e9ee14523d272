## template: jinja
#cloud-config
# User data that joins a VM to a kubeadm cluster. Replace the placeholders for the API server and for the hash of its
# CA: see step 5 of docs/proxmox-guide.md.
# For each VM, MCM fills in the value in angle brackets, and cloud-init fills in the values in braces.
write_files:
  - path: /run/kubeadm-join.yaml
    permissions: "0600"
    content: |
      apiVersion: kubeadm.k8s.io/v1beta4
      kind: JoinConfiguration
      discovery:
        bootstrapToken:
          apiServerEndpoint: API_SERVER
          caCertHashes: [CA_CERT_HASH]
          token: <<BOOTSTRAP_TOKEN>>
      nodeRegistration:
        kubeletExtraArgs:
          - name: provider-id
            value: "{{ ds.meta_data['provider-id'] }}"
          - name: node-labels
            value: "topology.kubernetes.io/region={{ ds.meta_data['region'] }},\
              topology.kubernetes.io/zone={{ ds.meta_data['zone'] }},\
              node.kubernetes.io/instance-type={{ ds.meta_data['instance-type'] }}"
          - name: node-ip
            value: "@eth0@"
          # Uncomment the next two lines only if you run the cloud controller manager:
          # - name: cloud-provider
          #   value: external
runcmd:
  # Use the first NIC's address as the node IP. By default the kubelet picks a NIC that has a default route, and DHCP
  # can give one to any NIC.
  - |
    address=$(ip -4 -oneline address show dev eth0 scope global | awk -F '[ /]+' '{ print $4; exit }')
    sed -i "s/@eth0@/$address/" /run/kubeadm-join.yaml
  - kubeadm join --config /run/kubeadm-join.yaml
