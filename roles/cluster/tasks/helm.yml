---
- name: Install or change the release
  vars:
    __cluster_release: "{{ __cluster_operator.install.release }}"
  block:
    - name: Show the values
      ansible.builtin.debug:
        msg:
          before: "{{ __cluster_release.values_before | gpudirect.rdma.without_secrets }}"
          after: "{{ __cluster_release['values'] | gpudirect.rdma.without_secrets }}"
      when: ansible_check_mode or ansible_diff_mode

    # Helm never upgrades a CRD, and checks the new release against the old ones.
    - name: Read the new chart's CRDs
      ansible.builtin.command:
        argv: "{{ [gpudirect_cluster_plan.connection.helm] + __cluster_release.show_crds }}"
      register: __cluster_crds
      changed_when: false
      check_mode: false
      when: __cluster_release.upgrades_crds

    - name: Upgrade the operator's CRDs
      kubernetes.core.k8s:
        kubeconfig: "{{ gpudirect_cluster_plan.connection.kubeconfig }}"
        context: "{{ gpudirect_cluster_plan.connection.context }}"
        # Only the operator's own: those of its NFD may belong to another installation.
        definition: "{{ __cluster_documents | select | selectattr('spec.group', 'in', ['nvidia.com', 'mellanox.com']) }}"
        apply: true
        server_side_apply:
          field_manager: gpudirect-rdma
          force_conflicts: true
      vars:
        # Some releases of Helm print the files with nothing between them.
        __cluster_documents: "{{ __cluster_crds.stdout | regex_replace('(?m)^(?=apiVersion:)', '---\n') | from_yaml_all }}"
      diff: false
      when: __cluster_release.upgrades_crds

    - name: Run Helm for {{ __cluster_release.name }}
      kubernetes.core.helm:
        kubeconfig: "{{ gpudirect_cluster_plan.connection.kubeconfig }}"
        context: "{{ gpudirect_cluster_plan.connection.context }}"
        binary_path: "{{ gpudirect_cluster_plan.connection.helm }}"
        name: "{{ __cluster_release.name }}"
        namespace: "{{ __cluster_release.namespace }}"
        chart_ref: "{{ __cluster_release.chart }}"
        chart_repo_url: "{{ __cluster_release.repository or omit }}"
        chart_version: "{{ __cluster_release.version }}"
        values: "{{ __cluster_release['values'] }}"
        timeout: "{{ gpudirect_cluster_plan.timeout }}s"
      register: __cluster_helm
      no_log: "{{ __cluster_has_secrets }}"
      # A busy API server lists a new CRD's kind a moment after Helm has looked for it.
      until: __cluster_helm is succeeded or 'ensure CRDs are installed first' not in __cluster_helm.msg
      retries: 2
      delay: 5
