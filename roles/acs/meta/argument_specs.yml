---
argument_specs:
  main:
    short_description: Clear ACS between GPUs and NICs at every boot
    description:
      - ACS on a PCIe switch sends peer traffic through the CPU, which slows or hangs GPUDirect. Clearing it also removes
        the isolation between those devices, so it is never done on a guest, or on a host that assigns devices to guests.
    options:
      acs_enabled:
        description: Whether the role runs. It changes nothing until O(acs_clear) is set.
        type: raw
      acs_clear:
        description:
          - V(true) clears ACS now and at every boot. V(false) stops that, and ACS returns at the next boot.
          - Under Secure Boot the kernel argument C(pci=disable_acs_redir) does it, from the next boot.
          - Unset, a host goes on as it was.
        type: raw
