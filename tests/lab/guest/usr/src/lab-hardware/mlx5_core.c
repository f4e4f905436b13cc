// SPDX-License-Identifier: GPL-2.0-or-later
/* Stand-in for mlx5_core: an Ethernet interface for each ConnectX function. It reaches only the host's other ones. */
#include <linux/etherdevice.h>
#include <linux/ethtool.h>
#include <linux/module.h>
#include <linux/pci.h>

static const struct pci_device_id ids[] = {
	{ PCI_DEVICE(PCI_VENDOR_ID_MELLANOX, PCI_ANY_ID), .class = PCI_BASE_CLASS_NETWORK << 16, .class_mask = 0xff << 16 },
	{}
};
MODULE_DEVICE_TABLE(pci, ids);

static netdev_tx_t transmit(struct sk_buff *packet, struct net_device *interface)
{
	struct net_device *peer;

	rcu_read_lock();
	peer = dev_getbyhwaddr_rcu(dev_net(interface), interface->type, packet->data);
	if (peer && peer != interface && peer->netdev_ops == interface->netdev_ops)
		dev_forward_skb(peer, packet);
	else
		dev_kfree_skb(packet);
	rcu_read_unlock();
	return NETDEV_TX_OK;
}

static int link_settings(struct net_device *interface, struct ethtool_link_ksettings *settings)
{
	settings->base.speed = SPEED_100000;
	return 0;
}

static const struct net_device_ops operations = { .ndo_start_xmit = transmit };
static const struct ethtool_ops ethtool = { .get_link_ksettings = link_settings };

static int probe(struct pci_dev *nic, const struct pci_device_id *id)
{
	struct net_device *interface = devm_alloc_etherdev(&nic->dev, 0);

	if (!interface)
		return -ENOMEM;
	SET_NETDEV_DEV(interface, &nic->dev);
	interface->netdev_ops = &operations;
	interface->ethtool_ops = &ethtool;
	eth_hw_addr_random(interface);
	pci_set_drvdata(nic, interface);
	return devm_register_netdev(&nic->dev, interface);
}

struct pci_driver mlx5_core_driver = { .name = "mlx5_core", .id_table = ids, .probe = probe };
EXPORT_SYMBOL(mlx5_core_driver);
module_pci_driver(mlx5_core_driver);
MODULE_DESCRIPTION("Stand-in for mlx5_core");
MODULE_LICENSE("GPL");
