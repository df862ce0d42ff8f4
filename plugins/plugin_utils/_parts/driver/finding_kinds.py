"""Private: the kinds of finding that concern the cards and their driver, one row each."""

from __future__ import annotations

from functools import partial

from ..._model.finding import FindingTable, Topic

KINDS = FindingTable("driver")
_device, _sources = partial(KINDS.add, Topic.DEVICES), partial(KINDS.add, Topic.SOURCES)

# No part of the stack is at fault, so none is mended or rolled back for it.
CARD_MISSING = _device("card_missing", "error", part="gpu")
CARD_PASSED_THROUGH = _device("card_passed_through", "info")
CARD_DISABLED = _device("card_disabled", "info")
CARD_UNKNOWN = _device("card_unknown", "warning")
CARD_OFF_THE_BUS = _device("card_off_the_bus", "error")
CARD_NOT_SEEN = _device("card_not_seen", "error", needs_device=True)
VGPU_GUEST = _device("vgpu_guest", "info")
VGPU_MANAGER = _device("vgpu_manager", "info")
NOUVEAU_BOUND = _device("nouveau_bound", "error", mendable=True, needs_source=True)
DRIVER_MISSING = _device("driver_missing", "error")
DRIVER_DAMAGED = _device("driver_damaged", "error", needs_source=True)
DRIVER_NOT_BOUND = _device("driver_not_bound", "error", mendable=True, needs_source=True)
DRIVER_DROPPED_CARD = _device("driver_dropped_card", "error")
DRIVER_TOO_OLD_FOR_KERNEL = _device("driver_too_old_for_kernel", "error")
DRIVER_LIBRARIES_MISMATCH = _device("driver_libraries_mismatch", "error", needs_source=True)
DRIVER_VERSION_MISMATCH = _device("driver_version_mismatch", "error")
MODULE_MISSING = _device("module_missing", "error", mendable=True, needs_source=True)
MODULE_FLAVOUR_WRONG = _device("module_flavour_wrong", "error")
KERNEL_GCC_DIFFERS = _device("kernel_gcc_differs", "error")
SECURE_BOOT_REJECTS_MODULE = _device("secure_boot_rejects_module", "error")
UVM_MISSING = _device("uvm_missing", "warning")
FABRIC_MANAGER_FAULTY = _device("fabric_manager_faulty", "error")
NVIDIA_SMI_HUNG = _device("nvidia_smi_hung", "error", needs_device=True)
NVIDIA_SMI_FAILED = _device("nvidia_smi_failed", "error", needs_device=True)
NVIDIA_SMI_MISSING = _device("nvidia_smi_missing", "warning")
REBOOT_PENDING = _device("reboot_pending", "warning")

PACKAGE_DAMAGED = KINDS.add(Topic.DAMAGED_PACKAGES, "package_damaged", "error", mendable=True, needs_source=True)
FILE_CORRUPT = KINDS.add(Topic.CORRUPT_FILES, "file_corrupt", "error", needs_source=True)

WSL_LINUX_DRIVER = _sources("wsl_linux_driver", "error")
RUNFILE_AND_PACKAGES = _sources("runfile_and_packages", "error")
DRIVER_PACKAGES_MIXED = _sources("driver_packages_mixed", "warning")
REPOSITORY_SIGNED_BY_CONFLICT = _sources("repository_signed_by_conflict", "error")
REPOSITORY_KEY_STALE = _sources("repository_key_stale", "warning")
PURGE_REMOVED_TOO_MUCH = _sources("purge_removed_too_much", "warning")
BOOT_FULL = _sources("boot_full", "warning")
