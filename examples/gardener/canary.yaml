# Apply this to a Gardener seed to try the mcm-driver image on a few Shoots. It replaces the image of the provider
# sidecar of machine-controller-manager in each Shoot whose namespace has the label mcm-driver.canary=true.
# First set the two variables: `image` is your image, and `sidecar` is the name of the container to change.
# Their values are CEL expressions, so keep both pairs of quotes. See docs/canary.md.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata:
  name: mcm-driver-canary
spec:
  variables:
    - name: image
      expression: '"registry.example.com/mcm-driver:v0.1.0"'
    - name: sidecar
      expression: '"machine-controller-manager-provider-openstack"'
  matchConstraints:
    resourceRules:
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [deployments]
        resourceNames: [machine-controller-manager]
        operations: [CREATE, UPDATE]
  failurePolicy: Ignore
  # Policies run before webhooks, and the provider extension's webhook overwrites the whole sidecar container.
  # This setting makes the policy run again after that webhook.
  reinvocationPolicy: IfNeeded
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: |
          Object{spec: Object.spec{template: Object.spec.template{spec: Object.spec.template.spec{
            containers: object.spec.template.spec.containers
              .filter(c, c.name == variables.sidecar)
              .map(c, Object.spec.template.spec.containers{name: c.name, image: variables.image})
          }}}}
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: mcm-driver-canary
spec:
  policyName: mcm-driver-canary
  matchResources:
    namespaceSelector:
      matchLabels:
        mcm-driver.canary: "true"
