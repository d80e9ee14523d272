# A MachineClass with two networks, of which the first carries pod traffic. Nova creates both ports.
# One Secret holds both the credentials and the user data. The user is in a different domain from the project.
# All values are made up.
apiVersion: v1
kind: Secret
metadata:
  name: openstack-multi
  namespace: shoot--garden--demo
stringData:
  authURL: https://keystone.example.com:5000/v3
  domainName: demo-domain
  tenantName: demo-project
  username: demo-user
  password: example-password
  userDomainName: staff
  userData: |
    #!/bin/bash
    echo "<<BOOTSTRAP_TOKEN>>" > /var/lib/bootstrap-token
    echo "<<MACHINE_NAME>>" > /var/lib/machine-name
---
apiVersion: machine.sapcloud.io/v1alpha1
kind: MachineClass
metadata:
  name: openstack-multi
  namespace: shoot--garden--demo
provider: OpenStack
secretRef:
  name: openstack-multi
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
    networks:
      - id: 3b1f6c0e-52a4-4d7b-9c11-7e0a5d2f8a01
        podNetwork: true
      - name: storage
    podNetworkCidr: 100.96.0.0/11
    useConfigDrive: true
    securityGroups:
      - shoot--garden--demo
    tags:
      kubernetes.io-cluster-shoot--garden--demo: "1"
      kubernetes.io-role-node: "1"
