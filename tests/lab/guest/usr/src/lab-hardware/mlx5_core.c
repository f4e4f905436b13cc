// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Stand-in for mlx5_core: an Ethernet interface for each ConnectX function, with DCB, pause and counters by priority.
 * All are on one switch. An interface named wire0 is its uplink, and drops what exceeds its own MTU.
 */
#include <linux/debugfs.h>
#include <linux/etherdevice.h>
#include <linux/ethtool.h>
#include <linux/ip.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/rtnetlink.h>
#include <net/dcbnl.h>

#define PRIORITIES 8
#define CODE_POINTS 64

struct port {
	struct net_device *interface;
	struct delayed_work link_up;
	u64 bytes[2][PRIORITIES];
	u32 cnp_dscp, cnp_priority;
	u8 dcbx, pfc, entries, priority_of[CODE_POINTS];
	bool rx_pause, tx_pause;
};

static const struct pci_device_id ids[] = {
	{ PCI_DEVICE(PCI_VENDOR_ID_MELLANOX, PCI_ANY_ID), .class = PCI_BASE_CLASS_NETWORK << 16, .class_mask = 0xff << 16 },
	{}
};
MODULE_DEVICE_TABLE(pci, ids);

static const struct net_device_ops operations;
static struct dentry *debug;

static void count(struct net_device *interface, struct sk_buff *frame, bool received)
{
	struct port *port = netdev_priv(interface);
	u8 priority = 0;

	/* With no DSCP entry the port trusts the VLAN tag, and these frames have none. */
	if (port->entries && frame->protocol == htons(ETH_P_IP))
		priority = port->priority_of[((struct iphdr *)(frame->data + ETH_HLEN))->tos >> 2];
	port->bytes[received][priority] += frame->len;
}

/* Return whether the frame has reached its one addressee. */
static bool deliver(struct sk_buff *frame)
{
	bool flood = is_multicast_ether_addr(frame->data);
	struct net_device *peer;
	struct sk_buff *copy;

	for_each_netdev_rcu(dev_net(frame->dev), peer) {
		if (peer->netdev_ops != &operations || peer == frame->dev || !netif_carrier_ok(peer))
			continue;
		if (!flood && !ether_addr_equal(frame->data, peer->dev_addr) && !(peer->flags & IFF_PROMISC))
			continue;
		copy = skb_copy(frame, GFP_ATOMIC);
		if (copy) {
			count(peer, copy, true);
			dev_forward_skb(peer, copy);
		}
		if (ether_addr_equal(frame->data, peer->dev_addr))
			return true;
	}
	return false;
}

static netdev_tx_t transmit(struct sk_buff *frame, struct net_device *interface)
{
	struct net_device *wire;

	count(interface, frame, false);
	rcu_read_lock();
	wire = deliver(frame) ? NULL : dev_get_by_name_rcu(dev_net(interface), "wire0");
	if (wire && is_skb_forwardable(wire, frame)) {
		frame->dev = wire;
		dev_queue_xmit(frame);
	} else {
		dev_kfree_skb(frame);
	}
	rcu_read_unlock();
	return NETDEV_TX_OK;
}

static rx_handler_result_t receive(struct sk_buff **frame)
{
	skb_push(*frame, ETH_HLEN);
	deliver(*frame);
	consume_skb(*frame);
	return RX_HANDLER_CONSUMED;
}

static int watch_wire(struct notifier_block *watcher, unsigned long event, void *about)
{
	struct net_device *wire = netdev_notifier_info_to_dev(about);

	if (event == NETDEV_UP && !strcmp(wire->name, "wire0"))
		netdev_rx_handler_register(wire, receive, NULL);
	if (event == NETDEV_DOWN && rtnl_dereference(wire->rx_handler) == receive)
		netdev_rx_handler_unregister(wire);
	return NOTIFY_DONE;
}

static void link_up(struct work_struct *work)
{
	netif_carrier_on(container_of(work, struct port, link_up.work)->interface);
}

static void bounce(struct port *port)
{
	netif_carrier_off(port->interface);
	schedule_delayed_work(&port->link_up, 3 * HZ);
}

static int get_pfc(struct net_device *interface, struct ieee_pfc *pfc)
{
	pfc->pfc_cap = PRIORITIES;
	pfc->pfc_en = ((struct port *)netdev_priv(interface))->pfc;
	return 0;
}

static int set_pfc(struct net_device *interface, struct ieee_pfc *pfc)
{
	struct port *port = netdev_priv(interface);

	if (port->pfc != pfc->pfc_en)
		bounce(port);
	port->pfc = pfc->pfc_en;
	return 0;
}

static int delete_entry(struct net_device *interface, struct dcb_app *entry)
{
	struct port *port = netdev_priv(interface);
	int error = dcb_ieee_delapp(interface, entry);

	if (!error) {
		port->priority_of[entry->protocol] = 0;
		port->entries--;
	}
	return error;
}

/* A code point has one priority, so a new entry takes the place of the old. */
static int add_entry(struct net_device *interface, struct dcb_app *entry)
{
	struct port *port = netdev_priv(interface);
	struct dcb_app old = *entry;

	if (entry->selector != IEEE_8021QAZ_APP_SEL_DSCP || entry->protocol >= CODE_POINTS)
		return -EINVAL;
	old.priority = port->priority_of[entry->protocol];
	delete_entry(interface, &old);
	port->priority_of[entry->protocol] = entry->priority;
	port->entries++;
	return dcb_ieee_setapp(interface, entry);
}

static u8 get_dcbx(struct net_device *interface)
{
	return ((struct port *)netdev_priv(interface))->dcbx;
}

/* No mode at all hands DCBX to the firmware. */
static u8 set_dcbx(struct net_device *interface, u8 mode)
{
	if (mode && !(mode & DCB_CAP_DCBX_HOST))
		return 1;
	((struct port *)netdev_priv(interface))->dcbx = mode | DCB_CAP_DCBX_VER_IEEE | DCB_CAP_DCBX_VER_CEE;
	return 0;
}

static void get_pause(struct net_device *interface, struct ethtool_pauseparam *pause)
{
	struct port *port = netdev_priv(interface);

	pause->rx_pause = port->rx_pause;
	pause->tx_pause = port->tx_pause;
}

static int set_pause(struct net_device *interface, struct ethtool_pauseparam *pause)
{
	struct port *port = netdev_priv(interface);

	port->rx_pause = pause->rx_pause;
	port->tx_pause = pause->tx_pause;
	return 0;
}

static int link_settings(struct net_device *interface, struct ethtool_link_ksettings *settings)
{
	settings->base.speed = SPEED_100000;
	return 0;
}

static int count_counters(struct net_device *interface, int kind)
{
	return kind == ETH_SS_STATS ? 2 * PRIORITIES : -EOPNOTSUPP;
}

static void name_counters(struct net_device *interface, u32 kind, u8 *names)
{
	int each;

	for (each = 0; each < 2 * PRIORITIES; each++)
		sprintf(names + each * ETH_GSTRING_LEN, "%cx_prio%d_bytes", "tr"[each / PRIORITIES], each % PRIORITIES);
}

static void read_counters(struct net_device *interface, struct ethtool_stats *stats, u64 *values)
{
	struct port *port = netdev_priv(interface);

	memcpy(values, port->bytes, sizeof(port->bytes));
}

static const struct net_device_ops operations = { .ndo_start_xmit = transmit };
static const struct ethtool_ops ethtool = {
	.get_link_ksettings = link_settings, .get_pauseparam = get_pause, .set_pauseparam = set_pause,
	.get_sset_count = count_counters, .get_strings = name_counters, .get_ethtool_stats = read_counters,
};
static const struct dcbnl_rtnl_ops dcb = {
	.ieee_getpfc = get_pfc, .ieee_setpfc = set_pfc, .ieee_setapp = add_entry, .ieee_delapp = delete_entry,
	.getdcbx = get_dcbx, .setdcbx = set_dcbx,
};
static struct notifier_block watcher = { .notifier_call = watch_wire };

static int probe(struct pci_dev *nic, const struct pci_device_id *id)
{
	struct net_device *interface = devm_alloc_etherdev(&nic->dev, sizeof(struct port));
	struct dentry *congestion;
	struct port *port;

	if (!interface)
		return -ENOMEM;
	port = netdev_priv(interface);
	*port = (struct port){ .interface = interface, .cnp_dscp = 48, .rx_pause = true, .tx_pause = true };
	set_dcbx(interface, DCB_CAP_DCBX_HOST);
	INIT_DELAYED_WORK(&port->link_up, link_up);
	congestion = debugfs_create_dir("cc_params", debugfs_create_dir(pci_name(nic), debug));
	debugfs_create_u32("np_cnp_dscp", 0600, congestion, &port->cnp_dscp);
	debugfs_create_u32("np_cnp_prio", 0600, congestion, &port->cnp_priority);
	SET_NETDEV_DEV(interface, &nic->dev);
	interface->netdev_ops = &operations;
	interface->ethtool_ops = &ethtool;
	interface->dcbnl_ops = &dcb;
	interface->max_mtu = 9978;
	eth_hw_addr_random(interface);
	pci_set_drvdata(nic, interface);
	return devm_register_netdev(&nic->dev, interface);
}

static void remove(struct pci_dev *nic)
{
	struct port *port = netdev_priv(pci_get_drvdata(nic));
	struct dentry *folder = debugfs_lookup(pci_name(nic), debug);

	debugfs_remove_recursive(folder);
	dput(folder);
	cancel_delayed_work_sync(&port->link_up);
}

struct pci_driver mlx5_core_driver = { .name = "mlx5_core", .id_table = ids, .probe = probe, .remove = remove };
EXPORT_SYMBOL(mlx5_core_driver);

static int __init start(void)
{
	debug = debugfs_create_dir("mlx5", NULL);
	return register_netdevice_notifier(&watcher) ?: pci_register_driver(&mlx5_core_driver);
}

static void __exit stop(void)
{
	pci_unregister_driver(&mlx5_core_driver);
	unregister_netdevice_notifier(&watcher);
	debugfs_remove_recursive(debug);
}

module_init(start);
module_exit(stop);
MODULE_DESCRIPTION("Stand-in for mlx5_core");
MODULE_LICENSE("GPL");
