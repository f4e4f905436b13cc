// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/module.h>

void ib_unregister_peer_memory_client(void *handle);
static void *needs_ofed __used = ib_unregister_peer_memory_client;

MODULE_DESCRIPTION("Stand-in for OFED's NFS over RDMA");
MODULE_VERSION("@VERSION@");
MODULE_LICENSE("Dual BSD/GPL");
