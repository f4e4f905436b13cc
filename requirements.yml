---
# Only the cluster playbooks need this: ansible-galaxy collection install -r requirements.yml
collections:
  - name: kubernetes.core
    version: ">=6.4.0"
