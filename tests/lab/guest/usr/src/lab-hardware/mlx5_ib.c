// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Stand-in for mlx5_ib. lab-rdma puts the kernel's real Soft-RoCE on each ConnectX's interface, and this module shows
 * that device under the card in sysfs, where a NIC's own would be.
 */
#include <linux/module.h>
#include <linux/pci.h>
#include <rdma/ib_verbs.h>

extern struct pci_driver mlx5_core_driver;

static int adopt(struct device *nic, void *added)
{
	struct ib_device *device = ib_device_get_by_netdev(dev_get_drvdata(nic), RDMA_DRIVER_RXE);
	int error = 0;

	if (device == added)
		error = device_move(&device->dev, nic, DPM_ORDER_NONE);
	if (device)
		ib_device_put(device);
	return error;
}

static int add(struct ib_device *device)
{
	return driver_for_each_device(&mlx5_core_driver.driver, NULL, device, adopt);
}

static struct ib_client client = { .name = "mlx5_ib", .add = add };
module_driver(client, ib_register_client, ib_unregister_client);
/* The real one uses ib_uverbs' symbols, and so pulls it in. */
MODULE_SOFTDEP("pre: ib_uverbs");
MODULE_DESCRIPTION("Stand-in for mlx5_ib");
MODULE_LICENSE("GPL");
