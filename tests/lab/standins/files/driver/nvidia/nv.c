// SPDX-License-Identifier: GPL-2.0-or-later OR MIT
/* Stand-in for NVIDIA's driver. It refuses the GPUs that the real one refuses, and lists the rest in /dev/nvidiactl. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>

#define BRANCH @BRANCH@
#define OPEN @OPEN@
#define GRID @GRID@
#define NVSWITCH 0x22a3

static struct pci_driver nvidia;
static int gpus;
static char *NVreg_RegistryDwords = "";
module_param(NVreg_RegistryDwords, charp, 0);

/* The compute capability of the lab's cards. */
static int capability(const struct pci_dev *gpu)
{
	switch (gpu->device) {
	case 0x1df6: return 70;
	case 0x2236: return 86;
	case 0x2684: return 89;
	case 0x2330: case 0x2331: return 90;
	case 0x2901: return 100;
	default: return 0;
	}
}

static const char *objection(const struct pci_dev *gpu)
{
	bool vgpu = gpu->device == 0x2236 && gpu->subsystem_device != 0x1482;
	int level = capability(gpu);

	if (OPEN && level == 70)
		return "is not supported by open\nNVRM: nvidia.ko because it does not include the required GPU\n"
		       "NVRM: System Processor (GSP).";
	if (!OPEN && level >= 100)
		return "requires use of the NVIDIA open kernel modules.";
	if (!level || vgpu != GRID || (level == 70 && BRANCH > 580) || (level >= 100 && BRANCH < 570))
		return "is not supported by the\nNVRM: NVIDIA @VERSION@ driver release.";
	return NULL;
}

static int probe(struct pci_dev *gpu, const struct pci_device_id *id)
{
	const char *reason = objection(gpu);

	if (reason) {
		pr_err("NVRM: The NVIDIA GPU %s (PCI ID: 10de:%04x)\nNVRM: installed in this system %s\n",
		       pci_name(gpu), gpu->device, reason);
		return -EPERM;
	}
	gpus++;
	return 0;
}

static int list(struct seq_file *out, void *unused)
{
	struct pci_dev *card = NULL;

	seq_puts(out, "version @VERSION@\n");
	while ((card = pci_get_device(PCI_VENDOR_ID_NVIDIA, PCI_ANY_ID, card)))
		if (card->device == NVSWITCH)
			seq_puts(out, "nvswitch\n");
		else if (card->dev.driver == &nvidia.driver)
			seq_printf(out, "gpu %s %d GPU-%08x-0000-4000-8000-%012x\n", pci_name(card), capability(card),
				   card->bus->number, card->device);
	return 0;
}

static int open_list(struct inode *inode, struct file *file)
{
	file->private_data = NULL;
	return single_open(file, list, NULL);
}

static int banner(struct seq_file *out, void *unused)
{
	seq_printf(out, "NVRM version: NVIDIA UNIX %s  @VERSION@  (stand-in)\n",
		   OPEN ? "Open Kernel Module for x86_64" : "x86_64 Kernel Module");
	return 0;
}

static int parameters(struct seq_file *out, void *unused)
{
	seq_printf(out, "RegistryDwords: \"%s\"\nRegistryDwordsPerDevice: \"\"\n", NVreg_RegistryDwords);
	return 0;
}

static const struct pci_device_id ids[] = {
	{ PCI_DEVICE(PCI_VENDOR_ID_NVIDIA, PCI_ANY_ID), .class = PCI_BASE_CLASS_DISPLAY << 16, .class_mask = 0xff << 16 },
	{}
};
MODULE_DEVICE_TABLE(pci, ids);
static struct pci_driver nvidia = { .name = "nvidia", .id_table = ids, .probe = probe };
static const struct file_operations operations = {
	.owner = THIS_MODULE, .open = open_list, .read = seq_read, .release = single_release
};
static struct miscdevice control = { .minor = MISC_DYNAMIC_MINOR, .name = "nvidiactl", .fops = &operations, .mode = 0666 };

static int __init start(void)
{
	int error = pci_register_driver(&nvidia);

	if (error)
		return error;
	error = gpus ? misc_register(&control) : -ENODEV;
	if (error) {
		pr_err("NVRM: No NVIDIA devices probed.\n");
		pci_unregister_driver(&nvidia);
		return error;
	}
	proc_create_single("version", 0444, proc_mkdir("driver/nvidia", NULL), banner);
	proc_create_single("driver/nvidia/params", 0444, NULL, parameters);
	return 0;
}

static void __exit stop(void)
{
	remove_proc_subtree("driver/nvidia", NULL);
	misc_deregister(&control);
	pci_unregister_driver(&nvidia);
}
module_init(start);
module_exit(stop);
MODULE_DESCRIPTION("Stand-in for NVIDIA's driver");
MODULE_VERSION("@VERSION@");
MODULE_LICENSE("@LICENSE@");
