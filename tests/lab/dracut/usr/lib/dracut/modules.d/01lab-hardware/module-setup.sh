#!/bin/bash
# What the hook for initramfs-tools does. nouveau is here as on a real server.
installkernel() {
    hostonly='' instmods virtio_pci virtio_blk ext4 crc32c_generic qemu_fw_cfg lab_pci nouveau
}

install() {
    inst_script /etc/initramfs-tools/scripts/init-top/lab-hardware /sbin/lab-hardware
    # shellcheck disable=SC2154
    inst_hook pre-udev 01 "$moddir/start.sh"
}
