"""Sets of NVIDIA's PCI IDs, as hexadecimal ranges. They follow nvidia-installer's tables and the driver's README."""

from __future__ import annotations

GEFORCE = (
    "1340-134f 137d-1382 1390-139d 13c0-13e7 1401-1427 1617-1667 174d-174e 179c-17c8 1b00-1b06 1b80-1b84 1ba0-1bad "
    "1be0-1c06 1c20-1c23 1c60-1c96 1ccc-1ccd 1d01-1d16 1d52-1d81 1e02-1e07 1e2d-1e2e 1e81-1eae 1ec2-1ed3 1f02-1f0a "
    "1f10-1f15 1f42-1f55 1f82-1fa0 1fd9-1fdd 2182-2188 2191-220a 2216-222f 2414-2420 2460-2489 248c-24af 24bf-24e0 "
    "2501-252f 2544-2563 2582-25af 25e0-25ed 2684-2689 2702-2717 2757 2782-27a0 27e0 2803-2822 2860-28a3 28e0-28e3 "
    "2b85-2b8c 2c02-2c19 2c58-2c59 2d04-2d19 2d58-2d59 2d83-2d98 2dd8 2f04-2f18 2f58 "
)

# Data-centre GPUs from Turing to Hopper, the only ones that the open modules accept before branch 545.
DATACENTER = "1e35 1e37-1e38 1eb4 1eb8-1eba 2080-20ff 2235-2238 2300-23ff 25b6 26b5-26bb 26f5 27b6-27b8"

# GPUs on one module with a Grace CPU.
GRACE_ATTACHED = "2340-237f 2940-297f 31a1 31c0-31ff"

# A vGPU has the device ID of the physical card. These are the subsystem IDs of each card's vGPU profiles.
VGPU_PROFILES = {
    "1e37": "1347-1349 136a-136c 13a4-13a9 180d 1820",
    "1eb8": "1309-1315 1345 1367-1369 1375 139a-139b",
    "20b0": "146f-1479 160c 1840",
    "20b2": "1523-152e 160d 1841",
    "20b5": "1591-159c 160f 183e",
    "20b7": "1589-1590 1610 183c",
    "20f1": "1493-149d 160e 183d",
    "20f3": "17b2-17be 1842",
    "20f5": "17bf-17cb 183f",
    "20f6": "17cc-17d7 1843",
    "2230": "14fa-151a 2203",
    "2231": "1562-157c 2205",
    "2233": "165c-1676 2204",
    "2235": "14d5-14ee 14f3-14f9 1684-1688 16e7 2206",
    "2236": "14b6-14cb 14d0-14d4 167e-1680 16e8 2207",
    "2237": "155a-1561 162a-163b 1810-1811",
    "2238": "16a3-16b9 16e6 2208",
    "230e": "20f5-2107",
    "2321": "1853-1860",
    "2322": "17e2-17ef 1845",
    "2324": "18d5-18e3",
    "2329": "2028-2035 2047-2048",
    "232c": "2108-2117",
    "2330": "187a-1888",
    "2331": "16d3-16de 1798 17f0 1844",
    "2335": "206e-207b 207e-207f",
    "2337": "18f2-18fd",
    "2339": "18e4-18f1",
    "233a": "1861-186e",
    "233b": "2081-2090",
    "2342": "18c2-18c9",
    "2348": "20c2-20c9",
    "25b6": "159d-159f 1600-160b 1646-1657 2209-220a",
    "26b1": "1708-172e 21fa",
    "26b2": "1821-1838 21fc",
    "26b3": "1958-197e 21fb",
    "26b5": "176d-1793 1818 181a 21fd",
    "26b8": "174e-176c 181c 181e 21ff",
    "26b9": "1889-18b1 21fe",
    "26ba": "1909-1931 2200",
    "27b6": "1938-1956 2202",
    "27b8": "172f-174d 2201",
    "2901": "21d7-21dd 21ea",
    "2941": "20cb-20d2",
    "2bb5": "2160-21a7 21ae-21c7 21f8-21f9",
    "2bb9": "2233-2236 2243-2246 226c-226f",
}


def among(number: str | None, ranges: str) -> bool:
    """Whether a four-digit ID is in a set such as "1340-1d7f 2236"."""
    return number is not None and any(part[:4] <= number <= part[-4:] for part in ranges.split())
