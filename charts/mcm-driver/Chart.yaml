apiVersion: v2
name: mcm-driver
description: Gardener's machine-controller-manager with mcm-driver as its provider sidecar, for clusters without Gardener
type: application
version: 0.1.0
appVersion: 0.1.0
