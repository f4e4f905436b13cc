#!/bin/sh
# Managed by gpudirect.rdma. DKMS runs this to build gdrdrv: dkms-build.sh KERNEL SOURCE_ID
# Left to itself, GDRCopy's Makefile takes the first driver source that it finds, which may be a stale one.
set -eu
kernel=$1
modules=/lib/modules/$kernel

# Debian names the module nvidia-current or nvidia-current-open.
driver=$(grep -Eos '^([^:]*/)?nvidia(-current|-tesla[-0-9]*)?(-open)?\.ko[^:]*' "$modules/modules.dep" | tail -n 1)
version=
license=
if [ -f "$modules/$driver" ]; then
    version=$(modinfo -F version "$modules/$driver")
    license=$(modinfo -F license "$modules/$driver")
fi

# After a kernel update DKMS comes here before it builds the driver, so fall back on what it has registered.
for pattern in "/usr/src/nvidia*-$version" "/var/lib/dkms/nvidia*/*/source" "/usr/src/nvidia*"; do
    # shellcheck disable=SC2086
    found=$(find -H $pattern -name nv-p2p.c 2>/dev/null | sort -V | tail -n 1)
    [ -z "$found" ] || break
done
if [ -z "$found" ]; then
    echo "error: no NVIDIA driver source with nv-p2p.c is in /usr/src. Install the driver's DKMS package." >&2
    exit 1
fi
headers=$(dirname "$(readlink -f "$found")")
: "${version:=$(echo "$headers" | grep -Eo '[0-9]+(\.[0-9]+)+' | head -n 1)}"
: "${license:=$(grep -rh MODULE_LICENSE "$headers")}"

case $license in
*GPL*) flavor=open open=y ;;
*) flavor=proprietary open= ;;
esac

# The plan reads this back, to tell when the driver has changed under the module.
printf '\nMODULE_INFO(built_for, "%s %s %s");\n' "$version" "$flavor" "$2" >>gdrdrv.c
exec make CONF_SCRIPT_DIR=scripts KVER="$kernel" NVIDIA_SRC_DIR="$headers" NVIDIA_IS_OPENSOURCE="$open"
