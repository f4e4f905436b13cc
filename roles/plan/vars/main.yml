---
# A module starts in the playbook's folder, but the user means a relative path from their own.
__plan_root: "{{ gpudirect_root | default('/') if gpudirect_root | default('/') is match('[/~]') else gpudirect_root | realpath }}"
__plan_compares: "{{ gpudirect_plan.drift.wants | length > 0 and not gpudirect_plan.drift.with_checks }}"
