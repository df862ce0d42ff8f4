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
  0.4.0:
    release_date: "2026-12-29"
    changes:
      release_summary: No harm and no false success on hosts that people share.
      security_fixes:
        - Root runs, loads and writes nothing where another account can write. A toolkit that a user can write is reported,
          and left alone.
        - All work on an environment's paths is done as its owner. With no owner named, one in a user's folder is that user's.
        - Passwords in URL variables stay out of plans, output, the journal, command lines, reports, lock files and bundles,
          and follow no redirect. One that an earlier release left in a readable file is moved; change it.
        - No user can stall a run with a lock or a FIFO.
      minor_changes:
        - A host that has lost a card is ``failed`` until ``gpu_removed_cards`` accepts the loss. The first ``site.yml`` after
          the upgrade notes each host's cards, in one more remote call.
        - The device checks run on every card and MIG instance, and say on which they passed. Level ``install`` loads the
          driver's libraries.
        - A role that runs alone takes the claim, and keeps to ``gpu_serial`` and ``gpu_max_failures``.
        - A Kubernetes drain stops NVIDIA's device plugin and exporters, which no longer count as jobs.
        - The facts give each card's ``mig``, ``virtualization`` and ``subsystem_id``.
        - "``make test`` runs the roles on stand-ins. Real packages have moved to ``make test-full``."
      bugfixes:
        - Torch changes and purges delete only what was installed. The rest is kept in ``<path>.gpulab-kept-N``.
        - Shell start-up files, ``daemon.json`` and apt's sources keep every byte that is not ours, and their mode and owner.
        - A drained node is idle only when its scheduler has no job on it. After a failed change or check it stays drained,
          until a run proves it. Someone else's drain is never lifted.
        - The sample ``gpu_idle_command`` fails when ``squeue`` does. Mend any copy of it.
        - The driver is never unloaded under MIG, and a vGPU guest or manager is refused the stock driver.
        - A transaction that would add an unplanned kernel is refused. With a kernel update pending, the driver is installed
          for the kernels that are there.
        - A package transaction outlives its connection, and a host with an unfinished driver change is ``failed`` in every
          playbook.
        - A library or program that is cut short fails the host, and ``site.yml`` reinstalls its package.
        - The checks work where the device files belong to ``video``. Beside a job that fills a card, they name the job.
        - "``verify.yml`` and ``report.yml`` judge a hand-built host as it is."
        - A damaged stored file is named or mended, one bad host report no longer stops the report, and a lock file that was
          cut short is refused.
        - The cuDNN merge, torch changes and the purge work on an overlay over a converged image.
        - Tags and roles that run alone choose the versions of a whole run.
        - A new node in a locked uniform group gets the group's stack.
        - "``gpu_checksums`` applies to cuDNN."
        - Pre-releases sort before their release.
        - On Ubuntu, a driver can be updated within its branch.
        - cuDNN's packages can go back to a release before 9.10.
  0.5.0:
    release_date: "2026-12-31"
    changes:
      release_summary: Plans from the host's own repositories, patch day, sick cards, other frameworks and clusters.
      major_changes:
        - Planning asks the host's sources and simulates the transaction. The plan has ``simulated``, the exact
          ``driver.version`` and each step's packages, and ``site.yml`` installs those.
        - "``patch.yml`` takes a driver to the newest release of its branch, with the newest kernel, in one reboot. GRUB boots
          that kernel once, and keeps the old one as its default until the driver is proven."
        - Health findings name a sick card, and the cause of a module that does not build or load. ``burn_in.yml`` loads idle
          cards with checked work.
        - "``gpu_environments`` makes environments with or without torch. The solver knows JAX, TensorFlow, vLLM and eight more,
          sources build against the environment's torch, and the lock file holds each resolution."
        - "``gpu_settings``, ``gpu_slurm``, ``dcgm_version`` and ``nvidia_peermem`` ready a host for its cluster."
        - "``make ask`` and ``ask.yml`` answer a what-if in a few lines. ``adopt.yml`` describes a lab as it is."
      minor_changes:
        - A new driver's module is built before the old driver is touched, and the report gives ``outage_seconds``.
        - "``gpu_when_busy``, ``gpu_idle_login``, ``gpu_keep_draining`` and ``gpu_window`` say when an outage may begin."
        - A driver change restores a MIG layout, and no longer waits for you to undo it.
        - The findings ``driver_unsupported``, ``driver_outdated``, ``reboot_pending`` and ``kernel_without_module`` show what is
          out of date.
        - The catalog knows at which release a kernel or a card begins, JetPack, ``cuda-compat``, vGPU guests and known bad
          pairs. ``make refresh-catalog`` reads the vendors' indexes.
        - "``plan.yml`` tells what is kept, added and managed, the download and the reboot, once for hosts with the same plan."
        - Long steps show what they are doing.
        - Toolkits and environments get module files, and on request a Jupyter kernel.
        - Apptainer's ``--nv`` is among the container checks.
        - A power limit or a compute mode switches persistence on, since an idle card forgets them.
        - A value of ``-e`` that Ansible cut at a space is refused.
        - The manual is ordered by task, and several of its pages have new names.
      bugfixes:
        - An inventory that cannot be parsed, or matches no host, fails the run.
        - Files under ``/proc/sys`` no longer read as empty. That hid a host's reboots, and that a host is the controller.
        - A run that finishes an interrupted driver change warns and waits before it reboots.
        - Fabric Manager works on branch 620 and on an HGX B200.
        - A driver change keeps added and 32-bit libraries, and a purge leaves Open MPI.
        - Ubuntu's branches whose packages lead to another branch are no longer offered.
        - A branch that fails on a kernel rules out the older ones too.
        - A package such as ``timm`` gets the torchvision of the environment's torch, and uv heeds a site's ``pip.conf``.
        - The cache keeps NVIDIA's wheels.
        - The advice for enrolling DKMS's key works on Debian 12.
        - The page filters by a part's version, follows Back and Forward, shows a record's age and the steps that are done, and
          fits a phone.
  0.5.1:
    release_date: "2027-01-01"
    changes:
      release_summary: Quicker conflicts.
      minor_changes:
        - A conflict that involves a package such as CuPy no longer takes the solver up to ten seconds.
  0.5.2:
    release_date: "2027-01-01"
    changes:
      release_summary: >-
        Safer repairs and driver updates. If an earlier release has changed a driver on Ubuntu, run ``report.yml`` and
        look for the finding ``dkms_stale`` before the next kernel update.
      minor_changes:
        - An environment stays as it is if a change would leave JAX, TensorFlow, vLLM, flash-attn, xformers or bitsandbytes unable to import.
        - The finding ``dkms_stale`` names a release that DKMS lists without its source.
      bugfixes:
        - A driver change within a branch could leave the old release in DKMS without its source, so that the next kernel got no module.
        - A repair on apt or zypper took the package's newest version, such as a cuDNN that the card cannot use.
        - A role that runs alone now fails if its steps ran and are still needed, as ``site.yml`` does.
        - An environment could not be installed from a bundle that lacked Python's headers.
        - An Xid in the middle of a flooded kernel log was missed.
        - A plan said that it removes the driver's packages that it only updates.
