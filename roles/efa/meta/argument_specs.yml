# Written by `make docs` from the role's README and the declarations in plugins/plugin_utils.
argument_specs:
  main:
    short_description: Run AWS's installer for the EFA
    description: Runs AWS's installer for the EFA at a pinned release, with its signature checked, on an instance whose image
      lacks it. An image that has it is left as it is.
    options:
      efa_enabled:
        description: Whether the role runs. Unset, it does where the rails are EFAs, and runs AWS's installer unless the host
          works without it and gets no NCCL from this collection. V(true) runs it on any such host that lacks NCCL's plugin.
        type: raw
      efa_version:
        description: The release of AWS's EFA installer. Unset, a host keeps the one that it has.
        type: raw
        default: 1.50.0
      efa_url:
        description: The folder that holds the installer's archive, its C(.sig) and C(aws-efa-installer.key). Unset, AWS's
          own.
        type: raw
      efa_key_fingerprints:
        description: The keys that may sign the installer.
        type: raw
        default:
          - 4E9091BCBB97A96B26B15E59A05480B1DD2D3CCC
