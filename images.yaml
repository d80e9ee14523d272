# Generated from the source by `npm run generate`; do not edit.
# The sidecars that this image replaces, as a Gardener image vector. The repository is a placeholder:
# `mcm-driver images --repository R --tag T` prints the same with your own.
images:
  - name: machine-controller-manager-provider-openstack
    repository: registry.example.com/mcm-driver
    tag: v0.1.0
  - name: machine-controller-manager-provider-stackit
    repository: registry.example.com/mcm-driver
    tag: v0.1.0
  - name: machine-controller-manager-provider-vsphere
    repository: registry.example.com/mcm-driver
    tag: v0.1.0
