// SPDX-License-Identifier: GPL-2.0-or-later
/* Stand-in for OFED's peer-memory API. It sits on the kernel's own ib_uverbs, so that Soft-RoCE still works. */
#include <linux/module.h>

void ib_uverbs_get_ucontext_file(void);
void *ib_register_peer_memory_client(const void *client, void *invalidate);
void ib_unregister_peer_memory_client(void *handle);

static void *needs_ib_uverbs __used = ib_uverbs_get_ucontext_file;

void *ib_register_peer_memory_client(const void *client, void *invalidate)
{
	return (void *)client;
}
EXPORT_SYMBOL(ib_register_peer_memory_client);

void ib_unregister_peer_memory_client(void *handle)
{
}
EXPORT_SYMBOL(ib_unregister_peer_memory_client);

MODULE_DESCRIPTION("Stand-in for OFED's peer-memory API");
MODULE_VERSION("@VERSION@");
MODULE_LICENSE("Dual BSD/GPL");
