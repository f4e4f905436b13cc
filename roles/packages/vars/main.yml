---
__packages_section: "{{ gpudirect_plan[__packages_for] }}"
__packages_rollback_check:
  id: rollback
  status: pass
  summary: The swap failed, and was rolled back.
  evidence: "{{ __packages_restored.restored.items() | map('join', ' ') | join('\n') }}"
  warning: The swap failed, so the host has its old packages and apt settings again.
