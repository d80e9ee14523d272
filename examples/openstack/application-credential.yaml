# A MachineClass whose Secret has an application credential and a private CA.
# It names its subnet with the deprecated field subnetID, as older Gardener releases do.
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
  applicationCredentialID: 0123456789abcdef0123456789abcdef
  applicationCredentialSecret: example-secret
  caCert: |
    -----BEGIN CERTIFICATE-----
    MIIBkTCCATegAwIBAgIUGWRbwSiGFlbdyZUcBO/F7CA4StYwCgYIKoZIzj0EAwIw
    HjEcMBoGA1UEAwwTRXhhbXBsZSBLZXlzdG9uZSBDQTAeFw0yNjEyMjUxNzA3NTJa
    Fw00NjEyMjAxNzA3NTJaMB4xHDAaBgNVBAMME0V4YW1wbGUgS2V5c3RvbmUgQ0Ew
    WTATBgcqhkjOPQIBBggqhkjOPQMBBwNCAASRoAikZzemSsZ3iJS7R+G8EXlXIG+i
    3g+PB5fBOaoNVRun1P9Eb/nqj0SU5E946ZLrSxfDFxYTmHIjdPtiRw1Ko1MwUTAd
    BgNVHQ4EFgQUGuwEa80pKoxS4CW0pjot+c9md+0wHwYDVR0jBBgwFoAUGuwEa80p
    KoxS4CW0pjot+c9md+0wDwYDVR0TAQH/BAUwAwEB/zAKBggqhkjOPQQDAgNIADBF
    AiBZkfu8lWHJL9doPF/aa0h2IyLmn7u7+RX2O7pxJsWz1gIhAOIAD+syq6Odc/3x
    uXgBPvzarWXQpu4/59Qr8OaRACv+
    -----END CERTIFICATE-----
---
apiVersion: v1
kind: Secret
metadata:
  name: shoot--garden--demo-legacy-z1-3c4d5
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
  name: shoot--garden--demo-legacy-z1-3c4d5
  namespace: shoot--garden--demo
  labels:
    gardener.cloud/purpose: machineclass
    operatingSystemName: gardenlinux
    operatingSystemVersion: 1877.4.0
provider: OpenStack
nodeTemplate:
  architecture: amd64
  capacity:
    cpu: "4"
    gpu: "0"
    memory: 16Gi
  instanceType: m1.large
  region: region1
  zone: region1-a
secretRef:
  name: shoot--garden--demo-legacy-z1-3c4d5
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
    flavorName: m1.large
    keyName: shoot--garden--demo
    imageID: 8e5c2a91-0f47-4b3d-8a6e-2d9b7c1f4e10
    networkID: 3b1f6c0e-52a4-4d7b-9c11-7e0a5d2f8a01
    subnetID: c47d9e12-6b3a-4f85-a0d2-1f5e8b7c3a04
    podNetworkCIDRs: [100.96.0.0/11]
    securityGroups:
      - shoot--garden--demo
    tags:
      kubernetes.io-arch: amd64
      kubernetes.io-cluster-shoot--garden--demo: "1"
      kubernetes.io-role-node: "1"
      networking.gardener.cloud-node-local-dns-enabled: "false"
      node.kubernetes.io-role: node
      worker.garden.sapcloud.io-group: legacy
      worker.gardener.cloud-cri-name: containerd
      worker.gardener.cloud-pool: legacy
      worker.gardener.cloud-system-components: "true"
