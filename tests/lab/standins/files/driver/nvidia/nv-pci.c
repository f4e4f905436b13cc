// SPDX-License-Identifier: GPL-2.0-or-later OR MIT
/* Stand-in for the part of the driver that updated kernels broke. It makes the same call, against the real headers. */
#include <linux/pci.h>

#define NV_GPU_BAR1 1

static __used int resize(struct pci_dev *card, int size)
{
@RESIZE@
}
