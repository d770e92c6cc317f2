# Takes a snapshot on every host, and compares them. docs/fleets.md has the details.
#
#   ansible-playbook -i INVENTORY cuwhy.yml -e cuwhy_program=/path/to/cuwhy
#
# cuwhy_hosts       the hosts to ask; by default all
# cuwhy_program     cuwhy on this computer; by default the one on PATH
# cuwhy_for_host    the file to copy, for hosts with another processor; by default cuwhy_program
# cuwhy_arguments   a list of options for cuwhy snapshot, such as ["--python", "/opt/venv"]
# cuwhy_login       false to leave out the variables that a login shell sets
# cuwhy_tmp         a folder on each host from which programs may run; by default its temporary folder
# cuwhy_out         where each run gets a folder for its snapshots; by default ./cuwhy-snapshots
# cuwhy_strict      true to fail when the hosts differ
- name: Compare the CUDA stacks of the hosts
  hosts: "{{ cuwhy_hosts | default('all') }}"
  gather_facts: false
  vars:
    local_program: "{{ cuwhy_program | default(lookup('ansible.builtin.pipe', 'command -v cuwhy || true'), true) }}"
    local_folder: "{{ cuwhy_out | default(lookup('ansible.builtin.env', 'PWD') ~ '/cuwhy-snapshots') }}"
    login_shell: "{{ ['bash', '-lc', 'exec \"$@\"', 'bash'] if cuwhy_login | default(true) | bool else [] }}"

  tasks:
    - name: Prepare this computer
      delegate_to: localhost
      become: false
      run_once: true
      block:
        - name: Find cuwhy
          ansible.builtin.assert:
            that: local_program is file
            fail_msg: cuwhy was not found; give its path with -e cuwhy_program=PATH
            quiet: true

        - name: Make the folder for snapshots
          ansible.builtin.file:
            path: "{{ local_folder }}"
            state: directory

        # A new one, so that no snapshot of an earlier run stands in for a host that is down.
        - name: Make this run's folder
          ansible.builtin.tempfile:
            path: "{{ local_folder }}"
            prefix: "{{ '%Y%m%d-%H%M%S-' | strftime }}"
            state: directory
          register: run_folder

    - name: Ask each host
      block:
        - name: Make a private folder
          ansible.builtin.tempfile:
            path: "{{ cuwhy_tmp | default(omit) }}"
            prefix: cuwhy-
            state: directory
          register: work
          changed_when: false

        - name: Copy cuwhy
          ansible.builtin.copy:
            src: "{{ cuwhy_for_host | default(local_program) | realpath }}"
            dest: "{{ work.path }}/cuwhy"
            mode: "0700"
          changed_when: false

        - name: Take the snapshot
          ansible.builtin.command:
            argv: >-
              {{ login_shell + [work.path ~ '/cuwhy', 'snapshot', '--keep-names', '-o', work.path ~ '/snapshot']
                 + cuwhy_arguments | default([]) }}
          changed_when: false

        - name: Fetch it
          ansible.builtin.fetch:
            src: "{{ work.path }}/snapshot"
            dest: "{{ run_folder.path }}/{{ inventory_hostname }}.cuwhy"
            flat: true
          changed_when: false

      always:
        - name: Remove the private folder
          ansible.builtin.file:
            path: "{{ work.path }}"
            state: absent
          when: work.path is defined
          changed_when: false

    - name: Report
      delegate_to: localhost
      become: false
      run_once: true
      block:
        - name: Compare the snapshots
          ansible.builtin.command:
            argv: ["{{ local_program | realpath }}", diff, .]
            chdir: "{{ run_folder.path }}"
          register: comparison
          changed_when: false
          failed_when: comparison.rc not in [0, 1]

        - name: Keep the comparison
          ansible.builtin.copy:
            content: "{{ comparison.stdout }}\n"
            dest: "{{ run_folder.path }}/diff.txt"
            mode: "0644"

        - name: Show it
          ansible.builtin.debug:
            msg: >-
              {{ comparison.stdout_lines + ['', 'The snapshots are in ' ~ run_folder.path]
                 + ansible_play_hosts_all | difference(ansible_play_hosts) | map('regex_replace', '^', 'No snapshot came from ') | list }}
          failed_when: comparison.rc != 0 and cuwhy_strict | default(false) | bool
