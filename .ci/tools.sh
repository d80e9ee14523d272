# shellcheck shell=bash
# Sourced by the scripts beside it. Programs that they install stay in this folder for the next run.
tools=${TMPDIR:-/tmp}/mcm-driver-tools

# Installs the packages from conda-forge, unless $tools/PROGRAM/bin/PROGRAM is already there.
conda_install() { # PROGRAM PACKAGE...
  [[ -x $tools/$1/bin/$1 ]] || micromamba create -y -q -p "$tools/$1" --override-channels -c conda-forge "${@:2}"
}
