/*
 * Stand-in for GPUNetIO's receive sample. The CPU counts the IPv4 UDP that reaches the NIC's interface.
 * Like the real one it exits with 0 whatever happened, and buffers what it prints.
 */
#include <arpa/inet.h>
#include <glob.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static volatile sig_atomic_t ended;

static void end(int signal)
{
	ended = 1;
}

static int finish(const char *error)
{
	if (error)
		fprintf(stderr, "[DOCA][ERR] %s\n", error);
	puts("[DOCA][INF] Sample finished successfully");
	return 0;
}

int main(int argc, char **argv)
{
	const char *root = getenv("STAND_IN_ROOT") ?: "";
	FILE *faults = fopen(getenv("STAND_IN_FAULT_FILE") ?: "/run/stand-in-fault", "r");
	struct sockaddr_ll port = { .sll_family = AF_PACKET, .sll_protocol = htons(ETH_P_IP) };
	int queue = socket(AF_PACKET, SOCK_DGRAM, 0);
	char path[512], fault[64] = "", packet[2048];
	long count = 0;
	glob_t found;

	if (argc != 5 || strcmp(argv[1], "-n") || strcmp(argv[3], "-g"))
		return 1;
	if (faults && fscanf(faults, "%63s", fault) == 1 && !strcmp(fault, "gpunetio_hang"))
		pause();
	snprintf(path, sizeof path, "%s/sys/bus/pci/devices/%s/net/*", root, argv[2]);
	if (glob(path, 0, NULL, &found))
		return finish("Failed to open NIC device based on PCI address");
	snprintf(path, sizeof path, "%s/dev/gdrdrv", root);
	if (access(path, F_OK))
		return finish("Function doca_gpu_mem_alloc returned DOCA Driver call failure");
	/* What is sent before it is ready is lost. */
	usleep(300000);
	port.sll_ifindex = if_nametoindex(strrchr(found.gl_pathv[0], '/') + 1);
	if (bind(queue, (struct sockaddr *)&port, sizeof port))
		return finish("Function create_rxq returned DOCA Driver call failure");
	signal(SIGINT, end);
	signal(SIGTERM, end);
	puts("[DOCA][INF] Waiting for termination");
	while (!ended)
		if (recv(queue, packet, sizeof packet, MSG_DONTWAIT) < 28)
			usleep(1000);
		else if (packet[9] == IPPROTO_UDP && strcmp(fault, "gpunetio_deaf"))
			count += strcmp(fault, "gpunetio_lossy") || count < 3;
	printf("Exiting from simple receive sample. Total number of received packets: %ld\n", count);
	return finish(NULL);
}
