"""The gallery of noise: what healthy machines also have. None of it may change a verdict or a rail."""

from ipaddress import IPv4Interface

from tests.unit.gallery.faults.gpus import log_xid
from tests.unit.gallery.faults.rails import log_blocked_dma
from tests.unit.gallery.machine import ETH, IB, ISOLATING, Device, Interface, Link, Nic, Port
from tests.unit.gallery.parts import CX6_DX, CX6_LX, XEON5, card, eth, ib, other, root

NOISE = {}
# A PCI domain that no design uses.
_ELSEWHERE = 0x7F_00


def noise(add):
    NOISE[add.__name__.replace("_", "-")] = add
    return add


def _gpu_files(machine):
    return [*(f"/dev/nvidia{minor}" for minor in range(len(machine.gpus))), "/dev/nvidiactl", "/dev/nvidia-uvm"]


def _fit(machine, part, slot):
    """Put a card on a root port of the first GPU's processor."""
    machine.functions += root(XEON5, _ELSEWHERE + slot, machine.gpus[0].numa_node, part)
    machine.boot()


def _mount(machine, server, folder):
    line = f"{server}:{folder} {folder} nfs rw,vers=3,proto=rdma,port=20049,addr={server} 0 0\n"
    machine.files["/proc/mounts"] = machine.files.get("/proc/mounts", "") + line


@noise
def monitors_hold_the_gpus(machine):
    """Monitors, known and unknown, keep every GPU open."""
    for name in ("nv-hostengine", "nvsm_core", "nvidia-persistenced", "Xorg", "agent", "telegraf"):
        machine.processes.append((name, *_gpu_files(machine)))


@noise
def a_job_runs(machine):
    """A job computes on every GPU."""
    machine.processes.append(("python3", *_gpu_files(machine)))
    machine.computing["python3"] = machine.gpus


@noise
def a_programs_own_xids(machine):
    """Programs have caused Xids 8, 13, 31, 43, 69 and 137."""
    texts = (
        "13, pid=4242, name=python3, Graphics SM Warp Exception on (GPC 1, TPC 0, SM 0): Out Of Range Address",
        "31, pid=4242, name=python3, Ch 00000008, intr 00000000. MMU Fault: ENGINE GRAPHICS faulted @ 0x7f2a_00000000",
        "43, pid=4242, name=python3, Ch 00000008",
        "8, pid=4242, name=python3, Channel 00000008",
        "69, pid=4242, name=python3, Class Error: ChId 0008, Class 0000c5c0, Offset 00000310, ErrorCode 00000004",
        "137, pid=4242, name=python3, RLW_RXPIPE interrupt hit on link 15 on GPU0: PRIV Error",
    )
    for gpu in machine.gpus:
        for text in texts:
            log_xid(machine, gpu, text)


@noise
def xids_to_ignore(machine):
    """The log has Xids that NVIDIA says to ignore: 92, 121, a nonfatal 145, and a 154 that asks for nothing."""
    texts = (
        "92, pid='<unknown>', name=<unknown>, High single-bit ECC error rate",
        "121, pid='<unknown>', name=<unknown>, C2C Link corrected error",
        "145, RLW_RXPIPE Nonfatal XC0 i0 Link 13 (0x0409a0c2 0x00000008 0x00000001 0x00000000 0x00100000 0x00000004)",
        "154, GPU recovery action changed from 0x0 (None) to 0x0 (None)",
    )
    for text in texts:
        log_xid(machine, machine.gpus[-1], text)


@noise
def corrected_errors(machine):
    """Memory, NVSwitches, PCIe and cables have had errors that were corrected."""
    for gpu in machine.gpus:
        gpu.corrected_errors = 12
    for nvswitch in machine.nvswitches:
        machine.log.append(f"nvidia-nvswitch0: SXid (PCI:{nvswitch.address}): 12028, Non-fatal, Link 32 egress error")
    for rail in machine.rails:
        address = rail.nic.address
        rail.ports[0].counters = {"symbol_error": 3, "link_downed": 1, "port_xmit_wait": 10**9}
        machine.log.append(f"pcieport 0000:00:01.0: AER: Correctable error message received from {address}")
        machine.log.append(f"mlx5_core {address}: mlx5_pcie_event: Detected insufficient power on the PCIe slot (27W).")


@noise
def another_devices_dma_is_blocked(machine):
    """The IOMMU has blocked the DMA of a disk."""
    _fit(machine, other("144d:a80a", "010802", "007f:11:00.0", XEON5[1], "nvme"), 0x10)
    log_blocked_dma(machine, "007f:11:00.0")


@noise
def idle_gpus_slow_their_links(machine):
    """Idle GPUs have lowered their PCIe links to Gen1."""
    for gpu in machine.gpus:
        for function in (*machine.card_of(gpu), *gpu.above[-1:]):
            function.link = function.link._replace(speed=2.5)


@noise
def mig_on_one_gpu(machine):
    """One GPU is in MIG mode, which turns its NVLinks off."""
    machine.gpus[0].mig = machine.gpus[0].model.generation > 7 and bool(machine.gpus[0].nvlinks)


@noise
def acs_on_the_root_ports(machine):
    """ACS redirects on the root ports."""
    for port in (each for each in machine.functions if each.port_type == "root" and not each.acs):
        port.acs = ISOLATING


@noise
def an_uncabled_card(machine):
    """A spare card has no cables."""
    _fit(machine, card(CX6_DX, _ELSEWHERE + 0x21, eth(100).unplug(), eth(100).unplug()), 0x20)


@noise
def a_management_card(machine):
    """A 25 Gb/s card is up, with an address."""
    _fit(machine, card(CX6_LX, _ELSEWHERE + 0x31, eth(25, "198.18.0.7/24"), eth(25).unplug()), 0x30)


@noise
def a_storage_card_in_use(machine):
    """A further card carries NFS over RDMA."""
    functions = card(CX6_DX, _ELSEWHERE + 0x41, eth(100, "198.19.0.7/24"))
    _fit(machine, functions, 0x40)
    _mount(machine, "198.19.0.2", "/data")


@noise
def an_onboard_rdma_nic(machine):
    """Another maker's onboard NIC has an RDMA device."""
    [nic] = card(("8086:159b", Link(16, 8)), _ELSEWHERE + 0x51, eth(25, "198.20.0.7/24"), name="irdma{}")
    nic.driver, nic.vpd = "ice", {}
    _fit(machine, [nic], 0x50)


@noise
def storage_over_a_rail(machine):
    """A rail's own subnet also carries NFS."""
    interface = machine.rails[-1].ports[0].interface
    if interface and not machine.cloud:
        interface.address = interface.address or "198.21.0.7/24"
        _mount(machine, IPv4Interface(interface.address).ip + 100, "/scratch")


def _is_switched(machine):
    return all(
        rail.nic.above[1:] and rail.nic.above[0] in {gpu.above[0] for gpu in machine.gpus} for rail in machine.rails
    )


@noise
def a_storage_card_like_the_rails(machine):
    """Where the rails share switches with the GPUs, a card of their model and rate is up on a root port."""
    rail = machine.rails[0]
    if not machine.cloud and _is_switched(machine):
        port = rail.ports[0]
        twin = ib(port.gbps) if port.link_layer == IB else eth(port.gbps, "198.22.0.7/24")
        _fit(machine, card((rail.nic.ids, rail.nic.most), _ELSEWHERE + 0x61, twin), 0x60)


@noise
def addresses_on_ipoib(machine):
    """The InfiniBand rails have IP addresses, all in one subnet and with the kernel's own ARP settings."""
    for number, rail in enumerate(rail for rail in machine.rails if rail.ports[0].link_layer == IB):
        rail.ports[0].interface.address = f"198.23.0.{number + 1}/16"


@noise
def ipoib_is_down(machine):
    """The IPoIB interfaces are down, as they are where nobody has configured them."""
    for interface in (interface for interface in machine.interfaces if interface.infiniband):
        interface.carrier = bool(interface.address)


def add_virtual_functions(machine, count):
    """To each ConnectX function of a host that is no guest. They follow their port's link. Returns how many."""
    physical = [nic for nic in machine.nics if nic.driver == "mlx5_core" and nic.interfaces and not machine.cloud]
    for index, nic in enumerate(physical):
        first = nic.interfaces[0]
        has_link = first.carrier or (first.infiniband and nic.devices[0].ports[0].state == "ACTIVE")
        for number in range(count):
            port = ib(first.gbps) if first.infiniband else eth(first.gbps)
            port.interface.name = f"{first.name}v{number}"
            # A domain for each port keeps their addresses clear of the design's own.
            address = f"{0x80 + index:04x}:{1 + (number >> 8):02x}:{number >> 3 & 0x1F:02x}.{number & 7}"
            place = {"link": nic.link, "parent": nic.parent, "numa_node": nic.numa_node, "driver": "mlx5_core"}
            own = {"devices": [Device("mlx5_{}", [port if has_link else port.unplug()])], "physical": nic}
            machine.functions.append(
                Nic(address, "15b3:101e", nic.pci_class, nic.most, interfaces=[port.interface], **place, **own)
            )
    machine.boot()
    return count * len(physical)


@noise
def virtual_functions(machine):
    """Each NIC has eight virtual functions."""
    add_virtual_functions(machine, 8)


@noise
def udevs_names(machine):
    """udev has named the RDMA devices after their places on the bus."""
    for nic in machine.nics:
        for device in (device for device in nic.devices if device.pattern == "mlx5_{}"):
            device.pattern = nic.interfaces[0].name.replace("en", "roce", 1)
    machine.boot()


@noise
def containers_and_soft_roce(machine):
    """There are a container's interfaces, and a Soft-RoCE device."""
    machine.software_interfaces += [Interface("docker0", "172.17.0.1/16", carrier=False), Interface("veth1a2b3c")]
    machine.software_devices.append(Device("rxe0", [Port(ETH, 2.5, Interface("eno1"), lanes=1)], name="rxe0"))


@noise
def a_management_key(machine):
    """The InfiniBand fabric has a management key."""
    machine.subnet_manager = "keyed"


@noise
def a_limited_default_partition(machine):
    """The host is only a limited member of the default partition."""
    for port in (port for rail in machine.rails for port in rail.ports if port.link_layer == IB):
        port.pkeys = (0x7FFF, 0x8001)


@noise
def a_peer_has_died(machine):
    """The EFAs have counted timeouts towards a peer that died, and the writes that failed for it."""
    for port in (port for nic in machine.efas for device in nic.devices for port in device.ports):
        port.counters |= {"unresponsive_remote_events": 3, "retrans_timeout_events": 40, "rdma_write_wr_err": 12}


@noise
def no_optional_tools(machine):
    """infiniband-diags, dcb, ethtool and journalctl are not installed."""
    machine.lacks |= {"sminfo", "saquery", "smpquery", "dcb", "ethtool", "journalctl"}


@noise
def nccl_conf_names_the_rails(machine):
    """`/etc/nccl.conf` names the vendor's rails, without port numbers."""
    line = f"NCCL_IB_HCA=={','.join(rail.device.name for rail in machine.rails)}\n"
    machine.files["/etc/nccl.conf"] = machine.files.get("/etc/nccl.conf", "") + line
