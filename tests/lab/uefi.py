"""UEFI Secure Boot for a virtual machine: OVMF with Microsoft's keys, and Debian's signed shim and GRUB."""

from __future__ import annotations

import shutil
import sys
from pathlib import Path

from . import archive, container, images
from .distributions import DISTRIBUTIONS, Distribution
from .system import cached, digest, run, write

_SHIM_OWNER = "605dab50-e046-4300-abb6-3dd810dd8b23"
_PACKAGES = "ovmf,shim-signed,grub-efi-amd64-signed"
_MENU = "search --label root --set=root\nset prefix=($root)/boot/grub\nconfigfile $prefix/grub.cfg\n"


def firmware() -> Path:
    """The packages' files. They are only unpacked: installed, they would take over this machine's boot."""
    debian = DISTRIBUTIONS["debian12"]

    def build(folder: Path) -> None:
        with archive.caching(debian.archive) as url:
            source = f"deb {url} {debian.suites[0]} main"
            options = ("--variant=extract", f"--include={_PACKAGES}", f"--keyring={debian.keyring}")
            run("mmdebstrap", *options, debian.suites[0], folder / "root", source)

    return cached("uefi", digest(debian.archive, _PACKAGES), build) / "root"


def enrol(folder: Path, certificate: Path) -> None:
    """Have the firmware of the host in `folder` trust a certificate from its next start."""
    write(folder / "enrolled" / f"{digest(certificate.read_bytes())}.der", certificate.read_bytes())


def sign_made_up_hardware(folder: Path, root: Path, system: Distribution) -> None:
    """The lab's own modules get a key of their own, which is not on the host and so signs nothing else."""
    firmware()
    key, certificate = folder / "signing/key", folder / "signing/certificate"
    key.parent.mkdir()
    request = ("req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=Lab hardware", "-outform", "DER")
    run("openssl", *request, "-keyout", key, "-out", certificate)
    enrol(folder, certificate)
    script = (
        "for module in /mnt/lib/modules/*/kernel/lab/*.ko; do "
        "/lib/modules/*/build/scripts/sign-file sha256 /srv/key /srv/certificate $module; done"
    )
    binds = ("--read-only", f"--bind={root}:/mnt", f"--bind={key.parent}:/srv")
    container.run_in(images.root_file_system(system) / "root", "sh", "-ec", script, options=binds)
    container.run_in(root, "update-initramfs", "-u")


def qemu_options(folder: Path) -> list[tuple[str, str]]:
    files, partition, variables = firmware(), folder / "esp", folder / "vars.fd"
    write(partition / "EFI/debian/grub.cfg", _MENU)
    write(partition / "EFI/BOOT/BOOTX64.EFI", (files / "usr/lib/shim/shimx64.efi.signed").read_bytes())
    shutil.copy(files / "usr/lib/grub/x86_64-efi-signed/grubx64.efi.signed", partition / "EFI/BOOT/grubx64.efi")
    keys = [word for path in sorted(folder.glob("enrolled/*")) for word in ("--add-mok", _SHIM_OWNER, path)]
    program = Path(sys.executable).with_name("virt-fw-vars")
    run(program, "--input", files / "usr/share/OVMF/OVMF_VARS_4M.ms.fd", "--output", variables, *keys)
    return [
        ("-machine", "smm=on"),
        ("-global", "driver=cfi.pflash01,property=secure,value=on"),
        ("-drive", f"if=pflash,format=raw,readonly=on,file={files}/usr/share/OVMF/OVMF_CODE_4M.ms.fd"),
        ("-drive", f"if=pflash,format=raw,file={variables}"),
        ("-drive", f"if=none,id=esp,format=raw,readonly=on,file=fat:{partition}"),
        # With no bootindex, or the firmware would not show GRUB the other disk.
        ("-device", "virtio-blk-pci,drive=esp,addr=0x1e"),
    ]
