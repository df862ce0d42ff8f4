---
- name: Install the toolkit, which takes some minutes
  gpulab.cuda.apt_transaction:
    components: "{{ __cuda_toolkit_work['transaction']['components'] }}"
    packages: "{{ __cuda_toolkit_work['transaction']['packages'] }}"
    reinstall: "{{ __cuda_toolkit_work['transaction']['reinstall'] }}"
    mend: "{{ __cuda_toolkit_work['transaction']['mend'] }}"
    placeholder: "{{ __cuda_toolkit_work['transaction']['placeholder'] | default(omit, true) }}"
