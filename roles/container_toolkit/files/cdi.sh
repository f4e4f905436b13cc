#!/bin/sh
# Managed by gpudirect.rdma. A specification names the driver's files and the devices' numbers, so it is made at each boot.
set -eu

# NVIDIA's tool writes a schema with these IDs that Docker before 26.1 and Podman before 5.1 cannot read.
export NVIDIA_CTK_CDI_GENERATE_FEATURE_FLAGS=no-additional-gids-for-device-nodes

describe() {
    if [ -e "$2" ]; then
        nvidia-ctk --quiet cdi generate --mode="$1" --class="$1" --output="/run/cdi/gpudirect-$1.yaml"
    else
        rm -f "/run/cdi/gpudirect-$1.yaml"
    fi
}

exec 9>/run/gpudirect-cdi.lock
flock 9
mkdir -p /run/cdi

# The driver makes its nodes only when a program asks for them.
nvidia-smi -L
nvidia-modprobe --unified-memory --create-nvidia-device-file=0 || true
modprobe rdma_ucm || true

# Without these links, runc does not tell systemd of a container's devices, and a reload takes them away.
for node in /dev/nvidia* /dev/nvidia-caps*/* /dev/gdrdrv; do
    if [ -c "$node" ]; then
        ln -sfnr "$node" "/dev/char/$((0x$(stat -c %t "$node"))):$((0x$(stat -c %T "$node")))"
    fi
done

nvidia-ctk --quiet cdi generate --output=/run/cdi/nvidia.yaml
set -- /dev/infiniband/uverbs*
describe mofed "$1"
describe gdrcopy /dev/gdrdrv
