#!/bin/sh
# Managed by gpudirect.rdma. Grows the hugepage pool of each NUMA node that has a GPU or an RDMA NIC, and shrinks none.
set -eu
wanted_kb=$((MEGABYTES * 1024))
page_kb=$(sed -n 's/^Hugepagesize: *\([0-9]*\) kB$/\1/p' /proc/meminfo)

# Takes the folder that holds the pool, and the meminfo of the memory that it draws on.
grow() {
    pool=$1/hugepages/hugepages-${page_kb}kB/nr_hugepages
    [ -e "$pool" ] || return 0
    pages=$(((wanted_kb + page_kb - 1) / page_kb))
    # However much was asked for, the system keeps enough to boot.
    most=$(($(sed -n 's/.*MemTotal: *\([0-9]*\) kB$/\1/p' "$2") * 3 / 4 / page_kb))
    [ "$pages" -le "$most" ] || pages=$most
    [ "$(cat "$pool")" -ge "$pages" ] || echo "$pages" >"$pool"
    echo "$pool: $(cat "$pool")"
}

nodes=$(
    for device in /sys/bus/pci/devices/*; do
        case $(cat "$device/vendor"):$(cat "$device/class") in
        0x10de:0x030[02]* | 0x15b3:0x020[07]* | 0x15b3:0x0c06*) ;;
        *) [ -d "$device/infiniband" ] || continue ;;
        esac
        grep -sv -e -1 "$device/numa_node" || true
    done | sort -u
)

for node in $nodes; do
    grow "/sys/devices/system/node/node$node" "/sys/devices/system/node/node$node/meminfo"
done
[ -n "$nodes" ] || grow /sys/kernel/mm /proc/meminfo
