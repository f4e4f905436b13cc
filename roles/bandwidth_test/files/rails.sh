#!/bin/sh
# Runs ib_write_bw on each rail of a pod, from the memory of the rail's nearest GPU. With an address it is the client.
# RAILS holds NAME=INTERFACE for each. Without any, the pod has the host's network, and each GPU takes its nearest port.
# Every line that it prints starts with its rail's name, and the last lists the rails.
set -u
server=${1-}
export PATH="$PATH:/usr/local/nvidia/bin" CUDA_DEVICE_ORDER=PCI_BUS_ID
rdma=/sys/class/infiniband
gpus=$(nvidia-smi --query-gpu=pci.bus_id --format=csv,noheader | tr A-F a-f | sed 's/^0000\(....:\)/\1/' | sort)
[ "$gpus" ] || exit 1

# Takes an RDMA device and a GPU. The number is larger the more bridges they share, and then on the same NUMA node.
nearness() {
    shared=$(readlink -f "$rdma/$1/device" "/sys/bus/pci/devices/$2" |
        awk -F/ 'NR == 1 { split($0, one) } NR == 2 { n = 1; while (n < NF && $n == one[n]) n++; print n }')
    nodes=$(cat "$rdma/$1/device/numa_node" "/sys/bus/pci/devices/$2/numa_node" 2>/dev/null | sort -u | wc -l)
    echo $((${shared:-0} * 1000 - nodes * 100))
}

# Takes a word and a list, and counts the word in it.
uses() {
    echo "$2" | tr ' ' '\n' | grep -cx -- "$1"
}

# Takes files of gid_attrs/ndevs, and gives the port and index of the best GID. Under macvlan each pod has its own.
best_gid() {
    for file; do
        port=${file%/gid_attrs/*} index=${file##*/}
        grep -qs 'RoCE v2' "$port/gid_attrs/types/$index" || continue
        case $(cat "$port/gids/$index") in
        fe80:*) ;;
        *:0000:ffff:*) echo "1 $port $index" ;;
        *) echo "2 $port $index" ;;
        esac
    done | sort | head -n 1 | cut -d' ' -f2-
}

# Takes a rail, and gives its port's folder, with the GID's index on Ethernet.
port_of() {
    case $1 in
    *=*) ports=$(echo "/sys/class/net/${1#*=}"/device/infiniband/* | sed "s|.*/|$rdma/|")/ports/1 interface=${1#*=} ;;
    *) ports=$rdma/$1/ports/1 interface='.*' ;;
    esac
    if grep -qs InfiniBand "$ports/link_layer"; then
        echo "$ports"
        return
    fi
    [ "$interface" = '.*' ] || ports="$rdma/*/ports/*"
    # shellcheck disable=SC2046,SC2086
    best_gid $(grep -lsx -- "$interface" $ports/gid_attrs/ndevs/*)
}

# The active ports whose devices the pod was given.
usable() {
    for verbs in /sys/class/infiniband_verbs/uverbs*; do
        device=$(cat "$verbs/ibdev")
        [ -e "/dev/infiniband/${verbs##*/}" ] && grep -qs ACTIVE "$rdma/$device/ports/1/state" && echo "$device"
    done
}

host_rails() {
    taken=''
    for gpu in $gpus; do
        taken="$taken $(for device in $(usable); do
            echo "$(($(nearness "$device" "$gpu") - $(uses "$device" "$taken"))) $device"
        done | sort -s -k1,1nr | head -n 1 | cut -d' ' -f2)"
    done
    echo "$taken" | tr ' ' '\n' | awk 'NF && !seen[$0]++'
}

# Takes an RDMA device, and gives the number of its nearest GPU, among equals the least used.
nearest_gpu() {
    number=0
    for gpu in $gpus; do
        echo "$(($(nearness "$1" "$gpu") - $(uses "$number" "$gpus_taken"))) $number"
        number=$((number + 1))
    done | sort -s -k1,1nr | head -n 1 | cut -d' ' -f2
}

# The server's pod is ready a moment before it listens.
as_client() {
    for _attempt in 1 2 3 4 5; do
        output=$(timeout 120 "$@" "$server" 2>&1)
        case $output in
        *"Couldn't connect to"*) sleep 2 ;;
        *) break ;;
        esac
    done
    echo "$output"
}

# Takes the port's folder, the GID's index, the GPU's number and the TCP port.
transfer() {
    device=$(basename "${1%/ports/*}")
    echo "$device${2:+ with GID $2} and GPU $3"
    # shellcheck disable=SC2086
    set -- ib_write_bw --ib-dev="$device" --ib-port="${1##*/}" ${2:+--gid-index=$2} --use_cuda="$3" --port="$4" \
        --size=1048576 --qp=4 --duration=10 --report_gbits --CPU-freq ${OPTIONS-}
    if [ "$server" ]; then as_client "$@"; else "$@" 2>&1; fi
}

labelled() {
    while IFS= read -r line; do printf '%s| %s\n' "$1" "$line"; done
}

names='' gpus_taken='' tcp=18514
for rail in ${RAILS:-${DEVICE:-$(host_rails)}}; do
    name=${rail%=*} tcp=$((tcp + 1)) found=$(port_of "$rail")
    folder=${found% *}
    gid=${found#"$folder"}
    [ -z "${DEVICE-}" ] || [ "${folder%/ports/*}" = "$rdma/$DEVICE" ] || continue
    names="$names $name"
    if [ -z "$folder" ]; then
        echo "$name| unusable: The pod has no RDMA port with a routable GID for ${rail#*=}"
        continue
    fi
    gpu=$(nearest_gpu "$(basename "${folder%/ports/*}")")
    gpus_taken="$gpus_taken $gpu"
    transfer "$folder" "${GID_INDEX:-${gid# }}" "$gpu" "$tcp" | labelled "$name" &
    [ -z "$server" ] || wait
done
wait
echo "rails|$names"
