/* Stand-in for the part of libcuda that finds a GPU, for a made-up tree. The rest is the lab's. */
#include "gpu_memory.c"

int cuInit(unsigned flags)
{
	return strncmp(getenv("CUDA_VISIBLE_DEVICES"), "GPU-", 4) ? 100 : 0;
}

int cuDeviceGetByPCIBusId(int *device, const char *address)
{
	*device = 0;
	return strcmp(getenv("CUDA_VISIBLE_DEVICES") + 4, address) ? 101 : 0;
}

int cuGetErrorName(int error, const char **name)
{
	*name = NULL;
	return 1;
}
