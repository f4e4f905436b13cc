---
argument_specs:
  main:
    short_description: Install one role's packages (internal)
    description: >-
      Internal. Makes one role's package changes in a single apt transaction. Its other task files resolve, download,
      add the repositories, roll back and remove.
    options: {}
