---
argument_specs:
  main:
    short_description: Give Docker and containerd NVIDIA's runtime
    description:
      - Every other setting stays. Podman needs none.
    options:
      container_engines_enabled:
        description: Whether the role runs with C(container_toolkit). Unset, it does.
        type: raw
