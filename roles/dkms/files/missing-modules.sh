#!/bin/sh
# Managed by gpudirect.rdma. Says when a kernel lacks a DKMS module that another kernel has.
# A kernel's hooks name the kernel. At a login, it is the newest. Before 3.0.9, DKMS itself ignores a build that fails.
# kernel-install says first what it does.
case ${1-} in add) shift ;; remove) exit 0 ;; esac
kernel=${1:-$(printf '%s\n' /boot/vmlinu[xz]-* | sort -V | tail -n 1 | cut -d- -f2-)}
missing=
for folder in /var/lib/dkms/*/; do
    if [ -n "$(find "$folder" -maxdepth 1 -name 'kernel-*' 2>/dev/null)" ] && [ ! -e "${folder}kernel-$kernel-$(uname -m)" ]; then
        missing="$missing $(basename "$folder")"
    fi
done
[ -n "$missing" ] || exit 0

why="see /var/lib/dkms/*/*/build/make.log"
[ -e "/lib/modules/$kernel/build/Makefile" ] || why="its headers are not installed yet"
message="WARNING: kernel $kernel has no$missing ($why). Run site.yml of gpudirect.rdma before you boot it."
if [ $# -eq 0 ]; then
    echo "$message"
else
    echo "$message" >&2
    logger -t gpudirect -p user.warning "$message" 2>/dev/null
fi
# A hook that fails would leave the kernel's package half installed.
exit 0
