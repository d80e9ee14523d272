# The sidecar, built from this project's Dockerfile. No public registry has it: name your own.
image:
  repository: localhost/mcm-driver
  # A tag, a sha256: digest, or TAG@sha256:DIGEST. Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# How long a Machine waits after the cloud had no room for it, as a Go duration. Empty means the image's default.
resourceExhaustedRetry: ""
# How long a Machine may wait for room before its creation timeout runs. With "0", waiting counts against that timeout.
# Empty means the image's default.
resourceExhaustedTimeout: ""
# How long a Machine may take to get a server and join, apart from waiting for room.
machineCreationTimeout: 20m

# The cluster that the machines join.
target:
  # With false, machines join no cluster: they get no bootstrap token, no Node and no drain.
  enabled: true
  # A Secret with the kubeconfig of a separate target cluster. An empty name means this cluster.
  kubeconfigSecret:
    name: ""
    key: kubeconfig
  # Confines what the controller creates and deletes in kube-system to bootstrap tokens, on Kubernetes 1.30 and later.
  admissionPolicy: true

external:
  # Grants the rights that `external` classes need, in the namespace of their request Secrets.
  enabled: false
  # An existing namespace for those requests; it implies `enabled`. Empty means the one that the installation has been
  # using, and for a new installation <the release's namespace>-requests, which the chart makes.
  namespace: ""

sidecar:
  extraArgs: []
  # Kubernetes EnvVars, such as HTTPS_PROXY or MCM_DRIVER_LOG_LEVEL.
  env: []
  # A ConfigMap of PEM certificates that the driver trusts beside the public roots.
  caConfigMap: ""
  resources:
    requests: { cpu: 10m, memory: 128Mi }

# Upstream's manager, which turns MachineDeployments into Machines. The sidecar is tested beside this version.
manager:
  image:
    repository: europe-docker.pkg.dev/gardener-project/releases/gardener/machine-controller-manager
    tag: v0.62.1
    pullPolicy: IfNotPresent
  extraArgs: []
  resources:
    requests: { cpu: 10m, memory: 64Mi }

# Gardener's cluster autoscaler, for the pools that have `min` and `max`.
autoscaler:
  enabled: false
  image:
    repository: europe-docker.pkg.dev/gardener-project/releases/gardener/autoscaler/cluster-autoscaler
    # Its minor version should be the target cluster's.
    tag: v1.34.3
    pullPolicy: IfNotPresent
  extraArgs: []
  resources:
    requests: { cpu: 10m, memory: 128Mi }

# Each `labels` is for the object itself: those by which your Prometheus or Grafana selects it.
monitoring:
  # Has prometheus-operator scrape both containers.
  podMonitor:
    enabled: false
    labels: {}
  # The rules of monitoring/alerts.yaml, for the release's namespace.
  prometheusRule:
    enabled: false
    labels: {}
    # Set on every alert, for Alertmanager's routes.
    alertLabels: {}
  # A ConfigMap with monitoring/dashboard.json.
  dashboard:
    enabled: false
    labels: { grafana_dashboard: "1" }

# For the controller's pod and the autoscaler's.
podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}

# MachineClasses by name. Their Secrets must exist in the release's namespace.
#   small:
#     provider: OpenStack
#     secretName: worker-user-data
#     credentialsSecretName: cloud-credentials
#     providerSpec: { ... }
#     nodeTemplate: { ... }
machineClasses: {}

# MachineDeployments by name. A pool with no `replicas` keeps the size that it has, and a new one starts at its `min`.
#   workers:
#     class: small
#     replicas: 3
#     maxSurge: 1
#     maxUnavailable: 0
#     creationTimeout: 30m
#     healthTimeout: 10m
#     drainTimeout: 2h
#     nodeTemplate: { metadata: { labels: { ... } }, spec: { taints: [...] } }
#   burst:
#     class: small
#     min: 0
#     max: 10
#     annotations: { autoscaler.gardener.cloud/scale-down-unneeded-time: 5m }
machineDeployments: {}
