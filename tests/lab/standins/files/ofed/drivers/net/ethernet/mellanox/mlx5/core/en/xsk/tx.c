// SPDX-License-Identifier: GPL-2.0-or-later
/* Stand-in for the parts of OFED that updated kernels broke. It makes the same calls, against the real headers. */
#include <net/xdp_sock_drv.h>

#ifdef HAVE_XSK_BUFF_GET_METADATA
static __used void *metadata(struct xsk_buff_pool *pool, struct xdp_desc desc)
{
	return xsk_buff_get_metadata(pool, desc.addr);
}
#endif

#ifdef HAVE_XDP_BUFF_HAS_FLAGS
static __used void fragments(struct xdp_buff *buffer)
{
	xdp_buff_set_frag_pfmemalloc(buffer);
}
#endif
