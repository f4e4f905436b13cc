---
argument_specs:
  main:
    short_description: Install the build of NCCL that suits the toolkit, and hold it
    description:
      - An installed build for the same major release of CUDA stays, unless another is named.
    options:
      nccl_install:
        description: Whether the role runs. Unset, it does not.
        type: raw
      nccl_version:
        description: A release such as V(2.27.5), or a build such as V(2.27.5-1+cuda12.9). Unset, the newest for the toolkit.
        type: raw
