"""Cables the lab's machines, and gives them perftest."""

from tests.faults.looking import write

# The lab has no GPU memory. This stand-in prints what a CUDA build prints, and moves the data from host memory.
_STAND_IN = r"""#!/bin/sh
for argument; do
    shift
    case $argument in
    --help) echo '--use_cuda_bus_id=<cuda full BUS id>'; set -- "$@" --help ;;
    --use_cuda_bus_id=*)
        echo 'allocated GPU buffer address at 0000002305040000 pointer=0x2305040000'
        if [ -e /run/no-peermem ]; then printf "Couldn't allocate MR\nfailed to create mr\n"; exit 1; fi ;;
    *) set -- "$@" "$argument" ;;
    esac
done
exec /usr/bin/ib_write_bw "$@"
"""
PERFTEST = "/opt/stand-in"
# The virtual machines' own NICs.
LINK, MANAGEMENT = "52:54:00:00:01:01 52:54:00:00:01:02", "52:54:00:00:00:01"


def install_perftest(host):
    write(host, PERFTEST, _STAND_IN)
    host.run(f"chmod 755 {PERFTEST}")
    host.run("apt-get update -qq && apt-get install -qq --no-install-recommends perftest ibverbs-providers")


def wire(host, addresses):
    """From the next boot, the ConnectX ports have no settings, and their switch has that NIC as its uplink."""
    match = f"[Match]\nMACAddress={addresses}\n[Link]\n"
    write(host, "/etc/systemd/network/01-wire.link", f"{match}Name=wire0")
    settings = "MTUBytes=9000\nPromiscuous=yes\n[Network]\nLinkLocalAddressing=no"
    write(host, "/etc/systemd/network/01-wire.network", match + settings)
    host.run("rm /etc/systemd/network/30-connectx.network")
