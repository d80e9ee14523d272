# An admission policy to apply in a Gardener seed. Whenever STACKIT's extension writes a MachineClass, the policy adds
# an annotation with the retry period, which sets how often the driver retries when STACKIT is out of capacity.
# See "Under STACKIT's extension" in docs/gardener.md.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata:
  name: mcm-driver-period
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [machine.sapcloud.io]
        apiVersions: [v1alpha1]
        resources: [machineclasses]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: stackit
      expression: object.?provider.orValue("") == "stackit"
    - name: has-no-period
      expression: '!("mcm-driver.resource-exhausted-retry" in object.metadata.?annotations.orValue({}))'
  failurePolicy: Ignore
  reinvocationPolicy: Never
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: 'Object{metadata: Object.metadata{annotations: {"mcm-driver.resource-exhausted-retry": "10m"}}}'
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: mcm-driver-period
spec:
  policyName: mcm-driver-period
