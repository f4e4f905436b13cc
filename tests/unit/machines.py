"""A healthy made-up GPU server, to be broken one way at a time."""

import shutil

from tests.unit.trees import H100, KERNEL, HostTree

GPU, NIC = "0000:03:00.0", "0000:04:00.0"
ROOT_PORT, SWITCH, GPU_PORT, NIC_PORT = "0000:00:01.0", "0000:01:00.0", "0000:02:00.0", "0000:02:01.0"
DRIVER = "580.95.05"
REDIRECTING = 0x001D
LINK_LOCAL = "fe80:0000:0000:0000:0000:0000:0000:0001"
IPV4 = "0000:0000:0000:0000:0000:ffff:c000:0201"
GIDS = ((LINK_LOCAL, "IB/RoCE v1"), (LINK_LOCAL, "RoCE v2"), (IPV4, "IB/RoCE v1"), (IPV4, "RoCE v2"))
PEERMEM = "updates/dkms/nvidia-peermem.ko"
H100_PCIE = "2331"


def link(speed=32, width=16, max_speed=32, max_width=16):
    return {
        "current_link_speed": f"{speed:.1f} GT/s PCIe",
        "current_link_width": width,
        "max_link_speed": f"{max_speed:.1f} GT/s PCIe",
        "max_link_width": max_width,
    }


def bars(*mib):
    return "".join(
        f"0x{1 << 40 if size else 0:016x} 0x{(1 << 40) + (size << 20) - 1 if size else 0:016x} 0x0\n" for size in mib
    )


class Server(HostTree):
    """An H100 and a ConnectX-7 under one switch, with the whole stack installed and loaded."""

    def __init__(self, root, **options):
        super().__init__(root, **options)
        self.bridge(ROOT_PORT, "root", acs=0, **link())
        self.bridge(SWITCH, "upstream", above=[ROOT_PORT], **link())
        for port in (GPU_PORT, NIC_PORT):
            self.bridge(port, "downstream", acs=0, above=[ROOT_PORT, SWITCH], **link())
        self.gpu(
            H100, GPU, above=[ROOT_PORT, SWITCH, GPU_PORT], driver="nvidia", iommu=(7, "identity"),
            resource=bars(16, 0, 131072, 0, 32, 0), **link(),
        )  # fmt: skip
        self.nic("1021", NIC, above=[ROOT_PORT, SWITCH, NIC_PORT], driver="mlx5_core", iommu=(8, "identity"), **link())
        self.rdma("mlx5_0", NIC, link_layer="Ethernet", gids=GIDS)
        self.loaded("nvidia", DRIVER, "OE").loaded("nvidia_peermem").loaded("gdrdrv")
        self.write(f"boot/vmlinuz-{KERNEL}").dkms("nvidia", DRIVER, KERNEL).dkms("gdrdrv", "2.5.2", KERNEL)
        self.on_disk("updates/dkms/nvidia.ko").on_disk("updates/dkms/gdrdrv.ko")
        self.on_disk(PEERMEM, "updates/dkms/nvidia.ko", "updates/dkms/ib_uverbs.ko")
        self.write("etc/modules-load.d/peermem.conf", "nvidia-peermem\n").libraries(DRIVER)
        self.write("usr/local/bin/gdrcopy_sanity").write("usr/local/bin/dpdk-test-gpudev")
        self.hugepages(1024).log("nvidia: loading out-of-tree module taints kernel.")

    def libraries(self, version):
        self.write(f"usr/lib/x86_64-linux-gnu/libcuda.so.{version}")
        return self.link("usr/lib/x86_64-linux-gnu/libcuda.so.1", f"libcuda.so.{version}")

    def hugepages(self, count):
        for pool in ("sys/kernel/mm", "sys/devices/system/node/node0"):
            for counter in ("nr_hugepages", "free_hugepages"):
                self.write(f"{pool}/hugepages/hugepages-2048kB/{counter}", count)
        return self

    def log(self, line):
        return self.write("var/log/dmesg", f"[   12.345678] {line}\n", append=True)

    def set(self, address, **files):
        for name, content in files.items():
            self.write(f"sys/bus/pci/devices/{address}/{name}", content)
        return self

    def bind(self, address, driver):
        return self.link(f"sys/bus/pci/devices/{address}/driver", f"/sys/bus/pci/drivers/{driver}")

    def without(self, *paths):
        for path in (self.root / path for path in paths):
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
        return self

    def _drop_lines(self, path, start):
        lines = (self.root / path).read_text().splitlines(keepends=True)
        return self.write(path, "".join(line for line in lines if not line.startswith(start)))

    def unloaded(self, *names):
        return self._drop_lines("proc/modules", tuple(f"{name} " for name in names))

    def stub_peermem(self):
        return (
            self._drop_lines(f"lib/modules/{KERNEL}/modules.dep", PEERMEM).on_disk(PEERMEM).unloaded("nvidia_peermem")
        )

    def guest(self):
        return self.write("proc/cpuinfo", "vendor_id\t: GenuineIntel\nflags\t\t: fpu hypervisor\n")


def gpu_at(number):
    return f"0000:{number + 1}3:00.0"


def nic_at(number, function=0):
    return f"0000:{number + 1}4:00.{function}"


class Rails(HostTree):
    """GPUs with a ConnectX-7 each: `switched` in pairs, `rooted` on one host bridge, or `flat` as a guest sees them."""

    def __init__(self, root, layout="switched", size=8, functions=1):
        super().__init__(root)
        self.loaded("nvidia", DRIVER, "OE").loaded("nvidia_peermem")
        for number in range(size):
            self.gpu(H100_PCIE, gpu_at(number), driver="nvidia", **self._place(layout, number, 0))
            for function in range(functions):
                self.nic("1021", nic_at(number, function), driver="mlx5_core", **self._place(layout, number, 1))
                self.port(number, function)

    def port(self, number, function=0, **state):
        return self.rdma(f"mlx5_{number}{'b' * function}", nic_at(number, function), **state)

    def pull(self, address):
        (self.root / "sys/bus/pci/devices" / address).unlink()
        return self

    def _place(self, layout, number, slot):
        top = f"0000:{number + 1}"
        if layout == "switched":
            return {"above": [f"{top}0:01.0", f"{top}1:00.0", f"{top}2:0{slot}.0"], "complex_": f"pci{top}0"}
        if layout == "rooted":
            return {"above": [f"0000:00:{number + 1}{slot}.0"]}
        self.write("proc/cpuinfo", "vendor_id\t: GenuineIntel\nflags\t\t: fpu hypervisor\n")
        return {"complex_": f"pci{top}{slot}", "numa_node": number // 4}
