---
# Creates the project, its job templates and its workflow in AWX. docs/awx.md tells how to run it.
- name: Set up gpulab.cuda in AWX
  hosts: localhost
  gather_facts: false
  vars_files:
    - templates.yml
  vars:
    __organization: "{{ awx_organization | default('Default') }}"
    __name: "{{ awx_name | default('GPU lab') }}"
    __credentials: "{{ [awx_credentials] | flatten | map('split', ',') | flatten | map('trim') | list }}"
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    - name: Require what has no default
      ansible.builtin.assert:
        that: lookup('ansible.builtin.vars', item.key, default='') is truthy
        fail_msg: "{{ item.key }} is not set. Give {{ item.value }}: -e {{ item.key }}=..."
        quiet: true
      loop: "{{ __required | dict2items }}"
      vars:
        __required:
          awx_scm_url: the URL that AWX clones this repository from
          awx_inventory: the name of an inventory in AWX
          awx_credentials: the name of a machine credential in AWX

    - name: Register the execution environment
      awx.awx.execution_environment:
        name: "{{ __name }}"
        organization: "{{ __organization }}"
        image: "{{ awx_image }}"
      when: awx_image | default('') is truthy

    - name: Create the project
      awx.awx.project:
        name: "{{ __name }}"
        organization: "{{ __organization }}"
        description: The NVIDIA driver, CUDA, cuDNN and PyTorch that fit each host
        scm_type: git
        scm_url: "{{ awx_scm_url }}"
        scm_branch: "{{ awx_scm_branch | default(omit) }}"
        credential: "{{ awx_scm_credential | default(omit) }}"
        default_environment: "{{ __name if awx_image | default('') else omit }}"
        # AWX refuses a template whose playbook it has not seen yet.
        wait: true

    - name: Create the job templates
      awx.awx.job_template:
        name: "{{ __name }}: {{ item.name }}"
        organization: "{{ __organization }}"
        description: "{{ item.description }}"
        project: "{{ __name }}"
        playbook: "{{ item.playbook }}"
        inventory: "{{ awx_inventory }}"
        credentials: "{{ __credentials }}"
        job_slice_count: "{{ awx_slices | default(1) if item.sliced else 1 }}"
        ask_limit_on_launch: true
        ask_tags_on_launch: "{{ item.tags }}"
        survey_enabled: true
        survey_spec:
          name: ""
          description: ""
          spec: "{{ item.survey | map('extract', __questions) | list }}"
      loop: "{{ __templates }}"
      loop_control:
        label: "{{ item.name }}"

    - name: Create the workflow
      awx.awx.workflow_job_template:
        name: "{{ __name }}: plan, approve, converge, verify"
        organization: "{{ __organization }}"
        description: Shows the plan, waits for a person, carries it out and proves it
        ask_limit_on_launch: true
        ask_tags_on_launch: true
        survey_enabled: true
        survey_spec:
          name: ""
          description: ""
          spec: "{{ __stack_survey | map('extract', __questions) | list }}"
        # One bad host fails a job, and must not hold back the others: so jobs lead on `always`.
        workflow_nodes:
          - identifier: plan
            unified_job_template:
              name: "{{ __name }}: plan"
              type: job_template
              organization: {name: "{{ __organization }}"}
            related:
              always_nodes: [{identifier: approval}]
          - identifier: approval
            unified_job_template:
              name: "{{ __name }}: approve the plan"
              description: Read the output of the plan job, also for hosts that it could not plan.
              type: workflow_approval
              timeout: 86400
            related:
              success_nodes: [{identifier: converge}]
          - identifier: converge
            unified_job_template:
              name: "{{ __name }}: converge"
              type: job_template
              organization: {name: "{{ __organization }}"}
            related:
              always_nodes: [{identifier: verify}]
          - identifier: verify
            unified_job_template:
              name: "{{ __name }}: verify"
              type: job_template
              organization: {name: "{{ __organization }}"}
