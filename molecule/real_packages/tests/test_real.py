"""NVIDIA's real driver and CUDA, and the real DPDK, on a GPU that cannot compute."""

import re

NEED_A_GPU = {"driver_answers", "gdrcopy_sanity", "dpdk_gpudev_test", "cuda_kernel", "rdma_loopback"}
NEED_A_CONNECTX = {"dpdk_receive"}


def test_exactly_the_checks_that_need_a_gpu_fail(report):
    by_status = {status: set() for status in ("pass", "fail", "skip")}
    for check in report["checks"]:
        by_status[check["status"]].add(check["id"])
    assert (report["status"], by_status["fail"]) == ("failed", NEED_A_GPU | NEED_A_CONNECTX)
    assert {"iommu", "nouveau", "driver_bound", "next_kernel", "peermem", "gdrdrv", "hugepages"} <= by_status["pass"]


def test_the_receive_probe_compiles_with_our_dpdk_whose_mlx5_driver_refuses_the_emulated_nic(report):
    check = next(check for check in report["checks"] if check["id"] == "dpdk_receive")
    assert re.search("Host memory, the control: (eal|port): ", check["summary"])
    assert "mlx5" in check["evidence"]


def test_the_loaded_driver_is_nvidias_own(host):
    assert "stand-in" not in host.check_output("cat /proc/driver/nvidia/version")
    assert host.package("nvidia-kernel-dkms").version.startswith(host.check_output("cat /sys/module/nvidia/version"))


def test_nvcc_compiles_for_the_v100s(host):
    script = "cd /tmp && echo '__global__ void kernel() {}' >kernel.cu && nvcc -arch=sm_70 -cubin kernel.cu"
    assert host.run(script).rc == 0


def test_dpdk_has_its_cuda_and_mlx5_drivers(host):
    flags = host.check_output("pkg-config --static --libs libdpdk")
    assert "librte_gpu_cuda.a" in flags
    assert "librte_net_mlx5.a" in flags


def test_dpdk_is_built_for_avx2_exactly_where_the_cpu_has_it(host):
    has_avx2 = "avx2" in host.check_output("grep -m 1 ^flags /proc/cpuinfo").split()
    assert ("-march=x86-64-v3" in host.check_output("pkg-config --cflags libdpdk")) == has_avx2


def test_perftest_can_use_gpu_memory_by_either_path(host):
    usage = host.run("/usr/local/bin/ib_write_bw --help").stdout
    assert "--use_cuda_bus_id" in usage
    assert "--use_cuda_dmabuf" in usage
