# Widens the policy of canary.yaml to every Shoot of the seed, except those whose namespace has the label mcm-driver.canary=false.
# See docs/canary.md.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: mcm-driver-canary-seed
spec:
  policyName: mcm-driver-canary
  matchResources:
    namespaceSelector:
      matchLabels:
        gardener.cloud/role: shoot
      matchExpressions:
        - { key: mcm-driver.canary, operator: NotIn, values: ["false"] }
