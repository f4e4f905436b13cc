---
argument_specs:
  main:
    short_description: Uninstall what the cluster routes installed
    description: >-
      Removes the policies, networks and operators in order, unless pods hold GPUs or rails. CRDs stay, and so does an
      operator that somebody else installed, or whose C(ROLE_enabled) is false.
    options:
      cluster_remove_enabled:
        description: Whether the role runs. Unset, it does.
        type: raw
