## template: jinja
#cloud-config
# Joins a kubeadm cluster. docs/proxmox-guide.md says what to put for the API server and for the hash of its CA.
# The controller fills in what is between angle brackets, and cloud-init what is between braces.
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
          # Only with the cloud controller manager:
          # - name: cloud-provider
          #   value: external
runcmd:
  # Left to itself, the kubelet takes the NIC of a default route, and DHCP can give any NIC one.
  - |
    address=$(ip -4 -oneline address show dev eth0 scope global | awk -F '[ /]+' '{ print $4; exit }')
    sed -i "s/@eth0@/$address/" /run/kubeadm-join.yaml
  - kubeadm join --config /run/kubeadm-join.yaml
