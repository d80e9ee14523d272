# Makes this image an OCM component. docs/images.md has the command, which fills in four variables.
components:
  - name: "${COMPONENT}"
    version: "${VERSION}"
    provider:
      name: "${PROVIDER}"
    resources:
      - name: mcm-driver
        version: "${VERSION}"
        type: ociImage
        relation: local
        access:
          type: ociRegistry
          imageReference: "${IMAGE}"
