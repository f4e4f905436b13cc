// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Sends random frames to a port's own address, and counts those that come back into host or GPU memory unchanged.
 *
 *     receive EAL-OPTIONS -- host|gpu MTU
 *
 * The check dpdk_receive compiles and runs it, and reads its last line that starts with "probe:".
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include <rte_cycles.h>
#include <rte_dev.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_ethdev.h>
#include <rte_flow.h>
#include <rte_gpudev.h>
#include <rte_malloc.h>
#include <rte_mbuf.h>

enum {
	PORT = 0,
	GPU = 0,
	FRAMES = 32,
	FRAME_SIZE = 1000,
	/* IEEE 802's first EtherType for local experiments. */
	ETHER_TYPE = 0x88b5,
	DESCRIPTORS = 128,
	BUFFERS = 512,
	/* mlx5 refuses a buffer that a frame of the port's MTU would not fit. */
	BUFFER_SIZE = 16384,
	POOL_SIZE = BUFFERS * BUFFER_SIZE,
	GPU_PAGE = 65536,
	SECONDS = 2,
};

static uint8_t frames[FRAMES][FRAME_SIZE];
static bool on_gpu, configured;
static uint8_t *memory;
static int (*copy_from_gpu)(void *target, uint64_t source, size_t size);

static __rte_noreturn void finish(int status)
{
	/* Closing the port takes its flow rule and its queues out of the NIC. */
	if (configured) {
		rte_eth_dev_stop(PORT);
		rte_eth_dev_close(PORT);
	}
	exit(status);
}

static __rte_noreturn void stop(const char *step, const char *reason)
{
	printf("probe: step=%s %s\n", step, reason);
	finish(EXIT_FAILURE);
}

/* For calls that return a negative errno. */
static void must(const char *step, int result)
{
	if (result < 0)
		stop(step, rte_strerror(-result));
}

/* For calls that set rte_errno. */
static void require(const char *step, bool succeeded)
{
	if (!succeeded)
		stop(step, rte_strerror(rte_errno));
}

/* gpudev has no call that copies, and mapping the memory for the CPU would need GDRCopy. */
static void open_cuda(void)
{
	void *cuda = dlopen("libcuda.so.1", RTLD_NOW);
	int (*set_context)(void *context) = cuda ? dlsym(cuda, "cuCtxSetCurrent") : NULL;
	struct rte_gpu_info gpu;

	copy_from_gpu = cuda ? dlsym(cuda, "cuMemcpyDtoH_v2") : NULL;
	if (!set_context || !copy_from_gpu)
		stop("cuda", "libcuda.so.1 cannot be loaded");
	if (rte_gpu_info_get(GPU, &gpu) < 0)
		stop("gpu", "DPDK did not find the GPU");
	if (set_context((void *)(uintptr_t)gpu.context))
		stop("cuda", "cuCtxSetCurrent failed");
}

static struct rte_mempool *receive_pool(struct rte_device *nic)
{
	struct rte_pktmbuf_extmem area = { .buf_iova = RTE_BAD_IOVA, .buf_len = POOL_SIZE, .elt_size = BUFFER_SIZE };
	struct rte_mempool *pool;

	if (on_gpu) {
		open_cuda();
		require("allocate", (memory = rte_gpu_mem_alloc(GPU, POOL_SIZE, GPU_PAGE)));
		require("register", rte_extmem_register(memory, POOL_SIZE, NULL, 0, GPU_PAGE) == 0);
		require("map", rte_dev_dma_map(nic, memory, RTE_BAD_IOVA, POOL_SIZE) == 0);
	} else {
		require("allocate", (memory = rte_zmalloc(NULL, POOL_SIZE, GPU_PAGE)));
	}
	area.buf_ptr = memory;
	pool = rte_pktmbuf_pool_create_extbuf("receive", BUFFERS, 0, 0, BUFFER_SIZE, SOCKET_ID_ANY, &area, 1);
	require("allocate", pool);
	return pool;
}

static void start_port(struct rte_mempool *pool, uint16_t mtu)
{
	/* mlx5 gives the kernel's interface this MTU, and leaves it so. */
	struct rte_eth_conf settings = { .lpbk_mode = 1, .rxmode.mtu = mtu };
	struct rte_flow_attr ingress = { .ingress = 1 };
	struct rte_flow_item_eth ours = { .hdr.ether_type = RTE_BE16(ETHER_TYPE) }, mask = { .hdr.ether_type = 0xffff };
	struct rte_flow_action_queue queue = { .index = 0 };
	struct rte_flow_item pattern[] = {
		{ .type = RTE_FLOW_ITEM_TYPE_ETH, .spec = &ours, .mask = &mask },
		{ .type = RTE_FLOW_ITEM_TYPE_END },
	};
	struct rte_flow_action actions[] = {
		{ .type = RTE_FLOW_ACTION_TYPE_QUEUE, .conf = &queue },
		{ .type = RTE_FLOW_ACTION_TYPE_END },
	};
	struct rte_flow_error error;

	/* A port that starts without this takes all unicast away from the kernel. */
	must("isolate", rte_flow_isolate(PORT, 1, &error));
	must("configure", rte_eth_dev_configure(PORT, 1, 1, &settings));
	configured = true;
	must("queues", rte_eth_rx_queue_setup(PORT, 0, DESCRIPTORS, SOCKET_ID_ANY, NULL, pool));
	must("queues", rte_eth_tx_queue_setup(PORT, 0, DESCRIPTORS, SOCKET_ID_ANY, NULL));
	must("start", rte_eth_dev_start(PORT));
	require("flow", rte_flow_create(PORT, &ingress, pattern, actions, &error));
}

/* From host memory: the CPU copies what mlx5 inlines. */
static void send_frames(void)
{
	struct rte_mempool *pool = rte_pktmbuf_pool_create("send", BUFFERS, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY);
	struct rte_ether_hdr header = { .ether_type = RTE_BE16(ETHER_TYPE) };
	struct rte_mbuf *packets[FRAMES];

	require("allocate", pool);
	must("allocate", rte_pktmbuf_alloc_bulk(pool, packets, FRAMES));
	must("port", rte_eth_macaddr_get(PORT, &header.dst_addr));
	header.src_addr = header.dst_addr;
	if (getrandom(frames, sizeof(frames), 0) != sizeof(frames))
		stop("send", "getrandom failed");
	for (int n = 0; n < FRAMES; n++) {
		memcpy(frames[n], &header, sizeof(header));
		memcpy(rte_pktmbuf_append(packets[n], FRAME_SIZE), frames[n], FRAME_SIZE);
	}
	if (rte_eth_tx_burst(PORT, 0, packets, FRAMES) != FRAMES)
		stop("send", "the port did not take every frame");
}

static bool in_pool(const uint8_t *data)
{
	return (uintptr_t)data - (uintptr_t)memory <= POOL_SIZE - FRAME_SIZE;
}

/* Returns which of our frames a buffer holds, or -1. */
static int identify(const uint8_t *data)
{
	uint8_t copy[FRAME_SIZE];

	if (on_gpu && in_pool(data)) {
		/* gpudev gives ENOTSUP on some GPUs that can flush. */
		require("cuda", rte_gpu_wmb(GPU) == 0 || rte_errno == ENOTSUP);
		if (copy_from_gpu(copy, (uintptr_t)data, FRAME_SIZE))
			stop("cuda", "cuMemcpyDtoH failed");
		data = copy;
	}
	for (int n = 0; n < FRAMES; n++)
		if (!memcmp(data, frames[n], FRAME_SIZE))
			return n;
	return -1;
}

/* Equal bytes are not enough: a port can hand the sender's own buffers back. */
static bool receive_frames(const char *driver)
{
	uint64_t deadline = rte_get_timer_cycles() + SECONDS * rte_get_timer_hz();
	int arrived = 0, equal = 0, proven = 0;
	bool seen[FRAMES] = { false };

	while (equal < FRAMES && rte_get_timer_cycles() < deadline) {
		struct rte_mbuf *packets[FRAMES];
		uint16_t count = rte_eth_rx_burst(PORT, 0, packets, FRAMES);

		for (uint16_t i = 0; i < count; i++) {
			const uint8_t *data = rte_pktmbuf_mtod(packets[i], uint8_t *);
			int n;

			if (rte_pktmbuf_data_len(packets[i]) != FRAME_SIZE)
				continue;
			arrived++;
			n = identify(data);
			if (n >= 0 && !seen[n]) {
				seen[n] = true;
				equal++;
				proven += in_pool(data);
			}
		}
		rte_pktmbuf_free_bulk(packets, count);
	}
	printf("probe: driver=%s sent=%d arrived=%d equal=%d proven=%d\n", driver, FRAMES, arrived, equal, proven);
	return proven == FRAMES;
}

int main(int argc, char **argv)
{
	struct rte_eth_dev_info port;
	int used;

	setvbuf(stdout, NULL, _IOLBF, 0);
	used = rte_eal_init(argc, argv);
	require("eal", used >= 0);
	argv += used;
	if (argc - used != 3 || (strcmp(argv[1], "host") && strcmp(argv[1], "gpu")) || atoi(argv[2]) <= 0)
		stop("usage", "EAL-OPTIONS -- host|gpu MTU");
	on_gpu = !strcmp(argv[1], "gpu");
	if (rte_eth_dev_count_avail() != 1)
		stop("port", "DPDK did not find exactly one port");
	must("port", rte_eth_dev_info_get(PORT, &port));
	start_port(receive_pool(port.device), atoi(argv[2]));
	send_frames();
	finish(receive_frames(port.driver_name) ? EXIT_SUCCESS : EXIT_FAILURE);
}
