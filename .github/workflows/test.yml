# Runs .ci/run, with the vendors' schemas. docs/development.md describes what it checks.
name: Test

on:
  push:
    branches: ["**"]
  pull_request:
  # The release workflow calls this one for a tag.
  workflow_call:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    container:
      # The OpenStack lab is made of Debian 12's packages, and needs root.
      image: debian:12
      # The tests build and run the image with buildah and podman, which need namespaces, mounts and cgroups.
      # The labs leave orphaned processes behind when they stop, and --init reaps them.
      options: --privileged --cgroupns=host --init
      # Their overlay storage does not work on the container's own overlay file system.
      volumes:
        - /var/lib/containers
    steps:
      # Before the checkout, which without git would download the files and no history.
      - name: Install what the bare Debian image lacks
        run: |
          apt-get -q update
          apt-get -q -y install --no-install-recommends ca-certificates curl git netbase procps
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          # The compatibility tests build an earlier commit.
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-node@820762786026740c76f36085b0efc47a31fe5020 # v7.0.0
        with:
          # The oldest that the package supports. .ci/run also runs tests on the image's Node.
          node-version: "20"
          package-manager-cache: false
      - uses: actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0
        with:
          go-version: "1.26"
          cache: false
      - uses: mamba-org/setup-micromamba@d7c9bd84e824b79d2af72a2d4196c7f4300d3476 # v3.0.0
        with:
          init-shell: none
      # Node 20 comes with npm 10, and the project is developed with npm 11.
      - run: npm install --global npm@11
      - name: Get the vendors' schemas
        run: |
          npm ci
          folder=$RUNNER_TEMP/schemas
          npm run --silent schemas -- --urls | xargs curl --fail --retry 3 --create-dirs --output-dir "$folder/downloads" --remote-name-all
          npm run --silent schemas -- "$folder/downloads" "$folder"
          echo "MCM_DRIVER_SCHEMAS=$folder" >>"$GITHUB_ENV"
      - run: .ci/run
