---
- name: Point Debian's alternative at the installed flavour
  ansible.builtin.command:
    argv: [update-alternatives, --set, nvidia, "{{ gpudirect_plan.cuda.alternative }}"]
  changed_when: true
  when: gpudirect_plan.cuda.alternative is string

- name: Write the search paths and the services' settings
  gpudirect.rdma.config_files:
    files:
      - path: /etc/profile.d/gpudirect-cuda.sh
        content: "{{ lookup('ansible.builtin.template', 'profile.sh.j2') }}"
        wanted: "{{ gpudirect_plan.cuda.home != '/usr' }}"
      # Sorts before the files of NVIDIA's packages, so that the planned toolkit wins over others beside it.
      - path: /etc/ld.so.conf.d/000-gpudirect-cuda.conf
        content: "{{ lookup('ansible.builtin.template', 'ld.so.conf.j2') }}"
        wanted: "{{ gpudirect_plan.cuda.home != '/usr' }}"
      - path: /etc/systemd/system/nvidia-persistenced.service.d/gpudirect.conf
        content: "{{ lookup('ansible.builtin.template', 'persistenced.conf.j2') }}"
        wanted: "{{ 'nvidia-persistenced' in gpudirect_plan.cuda.services }}"
      - path: /etc/systemd/system/openibd.service.d/gpudirect-peermem.conf
        content: "{{ lookup('ansible.builtin.template', 'openibd.conf.j2') }}"
        wanted: "{{ gpudirect_plan.rdma_path == 'peermem' }}"
      # Tells Kubernetes that this node has its own GPU driver.
      - path: /etc/kubernetes/node-feature-discovery/features.d/gpudirect-gpu
        content: |
          feature.node.kubernetes.io/gpudirect.gpu-driver=host
  register: __cuda_files

- name: Rebuild the loader's cache  # noqa: no-handler -- later roles link against CUDA
  ansible.builtin.command: ldconfig
  changed_when: true
  when: __cuda_files is changed

- name: List the hosts of the NVLink domain for IMEX
  ansible.builtin.template:
    src: nodes_config.cfg.j2
    dest: /etc/nvidia-imex/nodes_config.cfg
    mode: "0644"
  when: gpudirect_plan.cuda.fabric.imex_nodes | length > 0

- name: Have a Grace system's GPU memory come online as movable
  gpudirect.rdma.grub_cmdline:
    present: "{{ gpudirect_plan.cuda.arguments }}"
  when: gpudirect_plan.cuda.grub

- name: Load the modules at every boot, and now if that is safe
  gpudirect.rdma.kernel_module:
    name: "{{ gpudirect_plan.cuda.modules }}"
    live: "{{ gpudirect_plan.start_now }}"
    kernel: "{{ gpudirect_plan.kernel }}"

- name: Start the services at every boot, and now if that is safe
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    enabled: true
    state: "{{ 'started' if gpudirect_plan.start_now else omit }}"
    daemon_reload: "{{ gpudirect_plan.start_now and __cuda_files is changed }}"
  loop: "{{ gpudirect_plan.cuda.services }}"
  when: not (ansible_check_mode and gpudirect_plan.cuda.builds | length > 0)
