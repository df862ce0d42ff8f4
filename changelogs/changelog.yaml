---
ancestor: null
releases:
  0.1.0:
    release_date: "2026-12-25"
    changes:
      release_summary: Observes, plans, proves and reports, and installs the stack on Debian.
  0.2.0:
    release_date: "2026-12-25"
    changes:
      release_summary: More systems and sources, driver changes with a way back, and a report that people read.
      major_changes:
        - The roles install on Ubuntu, Enterprise Linux, Fedora, Amazon Linux, SUSE and Windows too, and from NVIDIA's
          repositories, local installers and runfiles. The support table says what has run where.
        - A working driver is upgraded or downgraded in batches, and rolled back if the new one fails.
        - The new role ``container_toolkit`` sets up container engines, and ``purge.yml`` removes the stack.
      minor_changes:
        - Each toolkit gets its own cuDNN, which can come from NVIDIA's packages or from your own download.
        - torch installs from conda, a wheelhouse or source, into several environments, each with its owner.
        - Findings cover 25 common faults, each with its evidence.
        - An idle server reloads the kernel modules where it needed a reboot before; see ``nvidia_driver_reload``.
        - The packages of a driver that the collection installed are held; see ``nvidia_driver_hold``.
        - On a fresh Debian host the source ``auto`` can now be NVIDIA's repository. Installed parts keep their source.
        - The report's page has charts, filters and each host's details. The report can be published on another host, and
          has a JSON schema and an optional Prometheus textfile.
        - One playbook sets up AWX, and results leave a job as the artifact ``gpu_report``.
        - A misspelt variable gets a warning, and an inventory file that Ansible would misread stops the run.
        - In a checkout, tasks that are ok or skipped are shown only with ``-v``, and the table comes after the recap.
        - In ``fleet.csv`` there are more columns at the end, and a BOM if it has a letter outside ASCII.
      breaking_changes:
        - A named or ``latest`` driver version now replaces an installed driver, where the host was ``deferred`` before.
        - An environment of your own at ``torch_path`` is now replaced when its torch does not fit, or when
          ``torch_packages`` asks for more. The old one stays as ``<path>.gpulab-previous``.
      bugfixes:
        - A host that dropped out of a run is no longer shown with the status of an earlier run.
  0.3.0:
    release_date: "2026-12-25"
    changes:
      release_summary: Faster runs, a download cache for the lab, and hosts with no network.
      major_changes:
        - The playbook ``cache.yml`` and the role ``gpu_cache`` set up a cache, which ``gpu_cache`` makes hosts use.
        - The playbook ``bundle.yml`` and the role ``gpu_bundle`` gather a bundle, which ``gpu_bundle`` makes hosts install
          from.
      minor_changes:
        - A run that changes nothing has fewer and cheaper tasks. The first one after the upgrade runs the checks again.
        - On a fresh host, the toolkit, cuDNN and torch are downloaded while the driver's module is built.
        - A cuDNN archive whose download breaks off is resumed.
        - The checkout's ``ansible.cfg`` keeps SSH connections alive through a long build.
        - "``make bench`` also measures whole runs, two of them on lab hosts, which need root. ``ONLY`` chooses among them."
