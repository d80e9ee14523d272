# For a seed. Swaps the sidecar's image for each Shoot whose namespace has the label mcm-driver.canary=true.
# Set the two variables first. See docs/canary.md.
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
  # Policies run before webhooks, and the extension's webhook writes the whole sidecar. This has the policy run again after it.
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
