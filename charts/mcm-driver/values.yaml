# Values for running Gardener's machine-controller-manager (MCM) with mcm-driver. See docs/helm.md.

# The sidecar image, built from this project's Dockerfile. No public registry has it, so push it to your own.
image:
  repository: localhost/mcm-driver
  # A tag, a sha256: digest, or TAG@sha256:DIGEST. Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The retry period: how long the driver waits before it tries again after a create failed for lack of capacity.
# A Go duration, such as 10m. Empty means the image's default.
resourceExhaustedRetry: ""
# How long a Machine may wait for capacity while the sidecar extends its creation timeout. With "0", the wait counts
# against the creation timeout. Empty means the image's default.
resourceExhaustedTimeout: ""
# How long a Machine may take to get a server and join the cluster, not counting a wait for capacity.
machineCreationTimeout: 20m

# The cluster that the machines join.
target:
  # With false, machines join no cluster: they get no bootstrap token, no Node and no drain.
  enabled: true
  # A Secret with the kubeconfig of a separate target cluster. If the name is empty, the machines join the cluster
  # in which the chart is installed.
  kubeconfigSecret:
    name: ""
    key: kubeconfig
  # Lets the controller create and delete no Secrets in kube-system other than bootstrap tokens. It takes effect on
  # Kubernetes 1.30 and later.
  admissionPolicy: true

# The `external` provider asks a service of your own for machines, through Secrets called requests. See docs/external.md.
external:
  # Grants the sidecar the permissions to manage Secrets in the namespace of the requests.
  enabled: false
  # An existing namespace for the requests. Setting it implies `enabled`. If it is empty, an existing installation keeps
  # the namespace that it has been using, and a new one creates <the release's namespace>-requests.
  namespace: ""

# The container that runs MCM's machine controller, and creates and deletes the servers.
sidecar:
  extraArgs: []
  # Kubernetes EnvVars, such as HTTPS_PROXY or MCM_DRIVER_LOG_LEVEL.
  env: []
  # A ConfigMap of PEM certificates that the driver trusts in addition to the public root CAs.
  caConfigMap: ""
  resources:
    requests: { cpu: 10m, memory: 128Mi }

# MCM's manager, as Gardener ships it. It turns MachineDeployments into Machines. The sidecar is tested with this version.
manager:
  image:
    repository: europe-docker.pkg.dev/gardener-project/releases/gardener/machine-controller-manager
    tag: v0.62.1
    pullPolicy: IfNotPresent
  extraArgs: []
  resources:
    requests: { cpu: 10m, memory: 64Mi }

# Gardener's cluster autoscaler. It scales the MachineDeployments that have `min` and `max`.
autoscaler:
  enabled: false
  image:
    repository: europe-docker.pkg.dev/gardener-project/releases/gardener/autoscaler/cluster-autoscaler
    # Its minor version should match the target cluster's Kubernetes version.
    tag: v1.34.3
    pullPolicy: IfNotPresent
  extraArgs: []
  resources:
    requests: { cpu: 10m, memory: 128Mi }

# Each `labels` below is set on the object itself, so that your Prometheus or Grafana can select the object.
monitoring:
  # A PodMonitor that makes prometheus-operator scrape the manager and the sidecar.
  podMonitor:
    enabled: false
    labels: {}
  # A PrometheusRule with the alerts of monitoring/alerts.yaml, limited to the release's namespace.
  prometheusRule:
    enabled: false
    labels: {}
    # Labels to set on every alert, for routing in Alertmanager.
    alertLabels: {}
  # A ConfigMap with the Grafana dashboard monitoring/dashboard.json.
  dashboard:
    enabled: false
    labels: { grafana_dashboard: "1" }

# These settings apply to both the controller's pod and the autoscaler's pod.
podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}

# MachineClasses to render, keyed by name. Create their Secrets yourself, in the release's namespace. For example:
#   small:
#     provider: OpenStack
#     secretName: worker-user-data
#     credentialsSecretName: cloud-credentials
#     providerSpec: { ... }
#     nodeTemplate: { ... }
machineClasses: {}

# MachineDeployments (pools) to render, keyed by name. An existing pool without `replicas` keeps its current size, and
# a new one starts at its `min`. For example:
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
