---
argument_specs:
  main:
    short_description: Put the whole plan on disk
    description: Runs each host role that comes before the reboot and differs, in the order of their needs.
    options: {}
