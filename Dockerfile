# The provider sidecar image: MCM's machine controller (the bridge) and the driver. See docs/sidecar.md.
ARG GO_IMAGE=docker.io/library/golang:1.26
ARG NODE_IMAGE=docker.io/library/node:24-slim
# Only Node and its libraries, with no shell. A replacement must have `node` in /nodejs/bin, /usr/local/bin or /usr/bin.
ARG RUNTIME_IMAGE=gcr.io/distroless/nodejs24-debian13:nonroot

# Both builds run on the builder's own architecture: Go cross-compiles, and the bundle is plain JavaScript.
FROM --platform=$BUILDPLATFORM $GO_IMAGE AS bridge
WORKDIR /src
COPY bridge/go.mod bridge/go.sum ./
RUN go mod download
COPY bridge/ ./
ARG TARGETARCH
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -buildvcs=false -ldflags="-s -w" -o /machine-controller .

FROM --platform=$BUILDPLATFORM $NODE_IMAGE AS driver
WORKDIR /src
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY tsconfig.json ./
COPY scripts/ scripts/
COPY src/ src/
RUN npm run build

FROM $RUNTIME_IMAGE
COPY LICENSE /LICENSE
COPY --from=bridge /machine-controller /machine-controller
COPY --from=driver /src/dist/ /mcm-driver/
# The retry period after a capacity shortage. Gardener passes none of this project's flags or variables, so a Gardener
# installation sets the period with this build argument. Empty means 10m.
ARG RESOURCE_EXHAUSTED_RETRY=""
ENV MCM_DRIVER_RESOURCE_EXHAUSTED_RETRY=$RESOURCE_EXHAUSTED_RETRY
# How long a Machine may wait for capacity before its creation timeout starts to run. Empty means 24h.
ARG RESOURCE_EXHAUSTED_TIMEOUT=""
ENV MCM_DRIVER_RESOURCE_EXHAUSTED_TIMEOUT=$RESOURCE_EXHAUSTED_TIMEOUT
# By default Go keeps caches and threads for each of the node's cores, which the mostly idle bridge does not need.
ENV GOMAXPROCS=2
ENV PATH=/nodejs/bin:/usr/local/bin:/usr/bin
# The user is numeric, so that Kubernetes can verify runAsNonRoot.
USER 65532:65532
# Older Gardener releases run ./machine-controller.
WORKDIR /
EXPOSE 10259
ENTRYPOINT ["/machine-controller"]
