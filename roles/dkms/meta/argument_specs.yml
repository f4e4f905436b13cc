---
argument_specs:
  main:
    short_description: Prepare to build and sign kernel modules
    description: >-
      Installs a compiler, DKMS and the headers of the kernel that boots next. Under Secure Boot it has DKMS sign with
      an enrolled key. It sets up the source fixes, and a warning for a new kernel that lacks a module.
      C(doca_ofed) and C(cuda) run it by themselves.
    # Raw, because the plan reads values as people type them, and lists every bad one at once.
    options:
      dkms_enabled:
        description: Whether the role runs. When unset, it does if any module is to be built.
        type: raw
      gpudirect_signing_key:
        description: >-
          The path on the host of the private key that signs modules. When unset, DKMS's own key if that is enrolled.
        type: raw
      gpudirect_signing_certificate:
        description: The path on the host of that key's certificate.
        type: raw
      gpudirect_hold_kernel:
        description: >-
          V(true) keeps apt from bringing a newer kernel, and so stops the kernel's security fixes too. V(false) ends
          that. Unset, a host goes on as it was.
        type: raw
