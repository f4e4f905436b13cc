// SPDX-License-Identifier: GPL-2.0-or-later OR MIT
/* Stand-in for gdrdrv. Like the real one it has a dynamic major number and no device class, so udev makes no node. */
#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/timekeeping.h>
#include <linux/version.h>
#include "nv-p2p.h"

static int major, use_persistent_mapping, dbg_enabled, info_enabled;
module_param(use_persistent_mapping, int, 0);
module_param(dbg_enabled, int, 0);
module_param(info_enabled, int, 0);

static void *needs_nvidia __used = nvidia_p2p_get_pages;
#ifdef GDRDRV_OPENSOURCE_NVIDIA
/* A GPL-only symbol, for which the kernel refuses this build beside the proprietary driver. */
static void *needs_gpl __used = ktime_get;
#endif

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 3, 0)
/* From Linux 6.15 this needs a GPL-only symbol, whichever driver it is built for. */
static __used void map(struct vm_area_struct *area)
{
	vm_flags_set(area, VM_DONTCOPY);
}
#endif

static ssize_t answer(struct file *file, char __user *buffer, size_t size, loff_t *position)
{
	return simple_read_from_buffer(buffer, size, position, "gdrdrv", 6);
}

static const struct file_operations operations = { .owner = THIS_MODULE, .read = answer };

static int __init start(void)
{
	major = register_chrdev(0, "gdrdrv", &operations);
	return min(major, 0);
}

static void __exit stop(void)
{
	unregister_chrdev(major, "gdrdrv");
}
module_init(start);
module_exit(stop);
MODULE_DESCRIPTION("Stand-in for gdrdrv");
MODULE_VERSION("2.5");
MODULE_LICENSE("Dual MIT/GPL");
