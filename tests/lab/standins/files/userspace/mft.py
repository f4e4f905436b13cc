"""Stand-in for mlxconfig, flint and mlxprivhost, or their open builds. It acts as the name that it is called by.

Each card's state is a file, to which a test adds faults. An image is a line of text: its PSID and its version.
"""

import json
import os
import sys

ROOT = os.environ.get("STAND_IN_ROOT", "")
BOOLEAN = {"False": 0, "True": 1}
# The default, and the names of the values or else the largest.
SETTINGS = {
    "NUM_OF_VFS": (8, 127),
    "SRIOV_EN": (0, BOOLEAN),
    "LINK_TYPE_P1": (2, {"IB": 1, "ETH": 2}),
    "LINK_TYPE_P2": (2, {"IB": 1, "ETH": 2}),
    "ATS_ENABLED": (0, BOOLEAN),
    "ADVANCED_PCI_SETTINGS": (0, BOOLEAN),
    "MAX_ACC_OUT_READ": (0, 255),
    "PCI_WR_ORDERING": (0, {"per_mkey": 0, "force_relax": 1}),
    "ROCE_CC_PRIO_MASK_P1": (255, 255),
    "LLDP_NB_DCBX_P1": (0, BOOLEAN),
}
NEW = {
    "psid": "MT_0000000838",
    "stored": "28.39.1002",
    "running": "28.39.1002",
    "current": {},
    "next": {},
    "lacks": ["LINK_TYPE_P2"],
    "read_only": [],
    # What a warm boot leaves as it was.
    "needs_power_cycle": [],
    # The column in which ADVANCED_PCI_SETTINGS must be on for MAX_ACC_OUT_READ to show.
    "reveals_by": "next",
    "faults": [],
    "log": [],
}


def die(message, status=3):
    print(f"-E- {message}")
    sys.exit(status)


def text(path):
    with open(path) as file:
        return file.read()


class Card:
    def __init__(self, address):
        self.address, self.path = address, f"{ROOT}/var/lib/stand-in-nic/{address.partition('.')[0]}.json"
        self.state = NEW | (json.loads(text(self.path)) if os.path.exists(self.path) else {})
        if "locked" in self.state["faults"] or not os.path.exists(f"{ROOT}/sys/bus/pci/devices/{address}"):
            die("Failed to open the device")
        boot = text(f"{ROOT}/proc/sys/kernel/random/boot_id")
        if self.state.get("boot", boot) != boot:
            stuck = self.state["needs_power_cycle"]
            self.state["current"] |= {name: value for name, value in self.state["next"].items() if name not in stuck}
            self.state["running"] = self.state["running" if "image" in stuck else "stored"]
        self.state["boot"] = boot

    def save(self):
        self.state["log"].append(" ".join(sys.argv[1:]))
        os.makedirs(os.path.dirname(self.path), exist_ok=True)
        with open(self.path, "w") as file:
            json.dump(self.state, file)

    def value(self, column, name):
        return self.state.get(column, {}).get(name, SETTINGS[name][0])

    def names(self):
        hidden = [] if self.value(self.state["reveals_by"], "ADVANCED_PCI_SETTINGS") else ["MAX_ACC_OUT_READ"]
        return [name for name in SETTINGS if name not in self.state["lacks"] + hidden]


def shown(name, number):
    kinds = SETTINGS[name][1]
    return next(f"{word}({n})" for word, n in kinds.items() if n == number) if isinstance(kinds, dict) else str(number)


def query(card):
    titles = {"default": "Default", "current": "Current", "next": "Next Boot"}
    columns = list(titles) if "-e" in sys.argv and "no_current" not in card.state["faults"] else ["next"]
    print(
        f"\nDevice #1:\n----------\n\nDevice type:    ConnectX7\nName:           N/A\nDevice:         {card.address}\n"
    )
    print("Configurations:".ljust(52) + "".join(titles[column].ljust(16) for column in columns))
    for name in card.names():
        values = [card.value(column, name) for column in columns]
        marks = ("*" if len(set(values)) > 1 else " ") + ("RO" if name in card.state["read_only"] else "  ")
        print(f"{marks}     {name:44}" + "".join(shown(name, value).ljust(16) for value in values))
    print(f"        {'SPLIT_PORT':44}" + "Array[1..64]    " * len(columns))
    print("The '*' shows parameters with next value different from default/current value.")
    if "no_current" in card.state["faults"]:
        print("Device Firmware does not support reading default and current configurations")
    if "partial" in card.state["faults"]:
        die("Failed to query some of the TLVs")


def parsed(card, name, word):
    if name not in SETTINGS:
        die(f"Unknown Parameter: {name}")
    if name not in card.names():
        die(f"The Device doesn't support {name} parameter")
    if name in card.state["read_only"] or "restricted" in card.state["faults"]:
        die(f"Operation is not supported (Read only TLV: {name})")
    kinds = SETTINGS[name][1]
    legal = {key.lower(): n for key, n in kinds.items()} if isinstance(kinds, dict) else {}
    number = legal.get(word.lower(), int(word) if word.isdecimal() else -1)
    if number not in (legal.values() if legal else range(kinds + 1)):
        die(f"Cannot set the value {word} for the parameter {name}: Cannot parse the value")
    return number


def change(card, words):
    wanted = {name: parsed(card, name, word) for name, word in (each.split("=") for each in words)}
    if "-y" not in sys.argv:
        die("Aborted by user.", 2)
    if "forgets" not in card.state["faults"]:
        card.state["next"] |= wanted
    card.save()
    print(
        f"Applying... Done!\n-I- Please {'power cycle' if 'cold' in card.state['faults'] else 'reboot'} machine", end=""
    )
    print(" to load new configurations.")


def flint(card, image):
    if image and len(text(image).split()) != 2:
        die(f"Cannot open Image: {image}. Make sure file {image} is in the right format (binary image)", 1)
    psid, version = text(image).split() if image else (card.state["psid"], card.state["stored"])
    if "burn" not in sys.argv:
        print(f"Image type:            FS4\nFW Version:            {version}")
        if not image and card.state["running"] != version:
            print(f"FW Version(Running):   {card.state['running']}")
        print(f"PSID:                  {psid}")
    elif psid != card.state["psid"]:
        die("PSID mismatch. The PSID on flash differs from the PSID in the given image.", 1)
    elif "burn_fails" in card.state["faults"]:
        die("Burning FS4 image failed: Flash write failed", 1)
    else:
        # The same version or an older one too.
        card.state["stored"] = version
        card.save()


def main():
    def option(name):
        return sys.argv[sys.argv.index(name) + 1] if name in sys.argv else None

    card = option("-d") and Card(option("-d"))
    if sys.argv[0].endswith("flint"):
        flint(card, option("-i"))
    elif sys.argv[0].endswith("privhost"):
        level = "RESTRICTED" if "restricted" in card.state["faults"] else "PRIVILEGED"
        print(f"Host configurations\n{'level':30}: {level}")
    elif "set" in sys.argv:
        change(card, sys.argv[sys.argv.index("set") + 1 :])
    else:
        query(card)


if __name__ == "__main__":
    main()
