# Applies the policy in canary.yaml to every Shoot on the seed, so that all of them get the mcm-driver image.
# To exclude a Shoot, label its namespace mcm-driver.canary=false. Apply canary.yaml first. See docs/canary.md.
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
