---
- name: Prepare
  hosts: rtx3090-debian12-containers
  gather_facts: false
  become: true
  tasks:
    - name: Create Docker's folder
      ansible.builtin.file:
        path: /etc/docker
        state: directory
        mode: "0755"

    # Docker starts in the lab only with these, so it also shows that they are kept.
    - name: Give Docker settings of the site's own
      ansible.builtin.copy:
        dest: /etc/docker/daemon.json
        content: '{"iptables": false, "ip-forward": false, "bridge": "none", "storage-driver": "vfs"}'
        mode: "0640"
