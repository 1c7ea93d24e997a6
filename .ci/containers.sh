#!/bin/bash
# Set a fresh Debian machine up for the image tests, where no registry can be reached. Run as root.
# The tests take the base image and the settings from .cache/containers when they are there.
set -euo pipefail
cache="$(cd "$(dirname "$0")/.." && pwd)/.cache/containers"
base=localhost/debian-python:3.15
mkdir -p "$cache"

apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends podman runc debootstrap >/dev/null
# Unpacked, not installed, which would start a registry that listens on every address.
(cd "$cache" && apt-get download -qq docker-registry && dpkg -x docker-registry_*.deb registry && rm docker-registry_*.deb)

# crun refuses a hybrid cgroup layout, and podman's default limits exceed a sandbox's own.
cat >"$cache/containers.conf" <<'END'
[containers]
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
[engine]
runtime = "runc"
END
export CONTAINERS_CONF="$cache/containers.conf"

if ! podman image exists $base; then
    root=$(mktemp -d)
    chmod 755 "$root"
    debootstrap --variant=minbase --include=procps,ca-certificates bookworm "$root" >/dev/null
    rm -r "$root"/var/cache/apt/archives/*.deb "$root"/var/lib/apt/lists/*
    # Debian's own Python is too old. hmmlearn is compiled outside the images, so it needs a recent C++ library.
    micromamba create --quiet --yes --always-copy --channel conda-forge \
        --prefix "$root/opt/python" --relocate-prefix /opt/python python=3.15 libstdcxx
    tar -C "$root" -c . | podman import --quiet --change "ENV PATH=/opt/python/bin:/usr/local/bin:/usr/bin:/bin" - $base
    rm -r --one-file-system "$root"
fi
echo $base >"$cache/base"
