"""Private: the kinds of finding that concern the cards and their driver, one row each."""

from __future__ import annotations

from functools import partial

from ..._model.finding import HARDWARE, FindingTable, Topic, Traits
from ..common.damage import CORRUPTION, DAMAGE

KINDS = FindingTable("driver")
_device, _sources = partial(KINDS.add, Topic.DEVICES), partial(KINDS.add, Topic.SOURCES)
# site.yml builds again, in case that a person has removed the cause.
_BUILD = Traits(mendable=True, needs_source=True, needs_person=True)

CARD_MISSING = _device(
    "card_missing",
    "error",
    "a card that the host had is [gone](#a-card-is-missing)",
    "power-cycle the host; `site.yml` changes nothing on it",
    part=HARDWARE,
)
CARD_PASSED_THROUGH = _device(
    "card_passed_through", "info", "a card is held for a virtual machine", "`site.yml` leaves it out of the plan"
)
CARD_DISABLED = _device(
    "card_disabled", "info", "Windows: a card is disabled in Device Manager", "`site.yml` leaves it out of the plan"
)
CARD_UNKNOWN = _device(
    "card_unknown", "warning", "the card's compute capability is assumed", "add a [catalog row](catalog.md)"
)
CARD_NOT_SEEN = _device(
    "card_not_seen",
    "error",
    "the driver does not list a card, and no cause was found",
    "read the kernel's log",
    needs_device=True,
)
VGPU_GUEST = _device(
    "vgpu_guest", "info", "the card is a [vGPU](#vgpu)", "`site.yml` keeps the driver, and installs none"
)
VGPU_MANAGER = _device(
    "vgpu_manager", "info", "the card is divided into [vGPUs](#vgpu)", "`site.yml` keeps the driver, and installs none"
)
NOUVEAU_BOUND = _device(
    "nouveau_bound",
    "error",
    "nouveau holds a card",
    "`site.yml` blocks it once the module is built, and reboots by consent",
    mendable=True,
    needs_source=True,
)
DRIVER_MISSING = _device("driver_missing", "error", "no NVIDIA driver is installed", "`site.yml` installs one")
DRIVER_DAMAGED = _device(
    "driver_damaged",
    "error",
    "Windows: `nvcuda.dll` is gone",
    "`site.yml` runs the driver's installer again",
    needs_source=True,
)
DRIVER_NOT_BOUND = _device(
    "driver_not_bound",
    "error",
    "nothing holds a card",
    "`site.yml` loads the modules, or reboots once by consent",
    mendable=True,
    needs_source=True,
)
DRIVER_DROPPED_CARD = _device(
    "driver_dropped_card", "error", "this branch no longer runs the card", "`site.yml` goes to the card's last branch"
)
DRIVER_TOO_OLD_FOR_KERNEL = _device(
    "driver_too_old_for_kernel",
    "error",
    "the module's source does not compile",
    "name a newer release, or boot the older kernel",
    **_BUILD,
)
DRIVER_LIBRARIES_MISMATCH = _device(
    "driver_libraries_mismatch",
    "error",
    "libraries and module differ on disk, so a reboot will not help",
    "`site.yml` mends half-installed packages; else purge the driver first",
    needs_source=True,
)
DRIVER_VERSION_MISMATCH = _device(
    "driver_version_mismatch",
    "error",
    "the packages were upgraded under the loaded module",
    "`site.yml` reloads the modules on an idle server, or reboots by consent",
)
MODULE_MISSING = _device(
    "module_missing",
    "error",
    "the running kernel, or the next, has no whole module",
    "`site.yml` installs headers and builds it, or installs the prebuilt one",
    mendable=True,
    needs_source=True,
)
MODULE_FLAVOUR_WRONG = _device(
    "module_flavour_wrong",
    "error",
    "open on a card before Turing, or proprietary on Blackwell",
    "`site.yml` changes the flavour",
)
KERNEL_GCC_DIFFERS = _device(
    "kernel_gcc_differs",
    "error",
    "the kernel's own gcc is absent; a warning until a build has failed",
    "`site.yml` installs it, and builds with it",
    mendable=True,
    needs_source=True,
)
SECURE_BOOT_REJECTS_MODULE = _device(
    "secure_boot_rejects_module",
    "error",
    "the module is unsigned, or its key is not enrolled",
    "[enrol the key](sources.md#secure-boot)",
)
MODULE_GPL_ONLY_SYMBOL = _device(
    "module_gpl_only_symbol",
    "error",
    "the kernel denies the proprietary module a symbol",
    "a newer driver, the open module or the previous kernel",
    **_BUILD,
)
MODULE_BUILD_FAILED = _device(
    "module_build_failed",
    "error",
    "the build lacked space, memory, a program or whole headers, or refused the kernel",
    "what the finding says, then `site.yml`",
    **_BUILD,
)
MODULE_BLOCKED = _device(
    "module_blocked",
    "error",
    "a line in `modprobe.d`, the kernel's command line or `kernel.modules_disabled` keeps a module out",
    "remove the line that the finding names",
    needs_person=True,
)
MODULE_OPTION_INVALID = _device(
    "module_option_invalid",
    "error",
    "the module refuses an option's value",
    "correct the line that the finding names",
    needs_person=True,
)
MODULE_OF_OTHER_KERNEL = _device(
    "module_of_other_kernel", "error", "the module was built against other headers", "build it anew", needs_person=True
)
MODULE_LACKS_SYMBOL = _device(
    "module_lacks_symbol",
    "error",
    "the module needs another that is not installed",
    "install the kernel's extra modules",
    needs_person=True,
)
MODULE_NOT_DECOMPRESSED = _device(
    "module_not_decompressed",
    "error",
    "the kernel cannot decompress the module's file",
    "compress it as the kernel needs, or build it anew",
    needs_person=True,
)
MODULE_DUPLICATE_SYMBOL = _device(
    "module_duplicate_symbol",
    "error",
    "another module, or the kernel, already exports one of the module's symbols",
    "remove the module that the finding names",
    needs_person=True,
)
CARD_EXCLUDED = _device(
    "card_excluded",
    "error",
    "`NVreg_ExcludedGpus` hides a card from CUDA",
    "take the card out of the line that the finding names",
    needs_device=True,
    needs_person=True,
)
GSP_FIRMWARE_MISSING = _device(
    "gsp_firmware_missing",
    "error",
    "the kernel cannot load the driver's firmware",
    "`site.yml` puts back a package's files; else rebuild the initramfs",
)
INITRAMFS_OLD_MODULE = _device(
    "initramfs_old_module",
    "error",
    "each boot loads the previous driver's module",
    "`site.yml` rebuilds the initramfs, then reloads or reboots by consent",
)
DRIVER_TOO_OLD_FOR_CARD = _device(
    "driver_too_old_for_card", "error", "the driver does not know the card", "name a newer release", needs_person=True
)
VGPU_DRIVER_NEEDED = _device(
    "vgpu_driver_needed",
    "error",
    "a stock driver refuses what is likely a [vGPU](#vgpu)",
    "install the guest driver",
    needs_person=True,
)
CARD_HELD = _device(
    "card_held", "error", "a framebuffer or nova holds a card", "keep that driver from loading", needs_person=True
)
CARD_NOT_STARTED = _device(
    "card_not_started",
    "error",
    "the driver failed to start a card, and does not say why",
    "power-cycle the host, reseat the card, try another driver",
    needs_device=True,
)
UVM_MISSING = _device(
    "uvm_missing", "warning", "nothing loads `nvidia_uvm` for ordinary users", "install `nvidia-modprobe`"
)
FABRIC_MANAGER_FAULTY = _device(
    "fabric_manager_faulty",
    "error",
    "an NVSwitch has no running Fabric Manager of the driver's version",
    "`site.yml` installs and starts it",
)
NVIDIA_SMI_HUNG = _device(
    "nvidia_smi_hung",
    "error",
    "nvidia-smi or NVML did not answer within 30 seconds, and no cause was found",
    "read the kernel's log; power-cycle the host",
    needs_device=True,
)
NVIDIA_SMI_FAILED = _device(
    "nvidia_smi_failed",
    "error",
    "nvidia-smi or NVML failed, and no cause was found",
    "read the kernel's log",
    needs_device=True,
)
NVIDIA_SMI_MISSING = _device(
    "nvidia_smi_missing", "warning", "nvidia-smi is not installed", "`site.yml` installs it with the driver"
)
REBOOT_PENDING = _device(
    "reboot_pending", "warning", "a newer kernel or another update waits for a reboot", "reboot, or run `patch.yml`"
)
KERNEL_HELD_BACK = _device(
    "kernel_held_back",
    "warning",
    "GRUB keeps the old kernel, since a newer one on the disk failed",
    "[try again](patching.md#a-kernel-that-does-not-boot)",
)
KERNEL_WITHOUT_MODULE = _device(
    "kernel_without_module", "warning", "an older kernel on the disk has no module", "remove it, or build its module"
)
DKMS_STALE = _device(
    "dkms_stale",
    "warning",
    "DKMS lists a release whose source is gone, and so builds nothing for the next kernel",
    "delete its folder; the next driver change does so too",
)
DRIVER_UNSUPPORTED = _device(
    "driver_unsupported",
    "warning",
    "NVIDIA's support for the branch has ended",
    "name a newer one, if the cards have one",
)
DRIVER_OUTDATED = _device(
    "driver_outdated", "warning", "the host's package lists have a newer release of the branch", "run `patch.yml`"
)

PACKAGE_DAMAGED = KINDS.add(
    Topic.DAMAGED_PACKAGES, "package_damaged", "error", *DAMAGE, mendable=True, needs_source=True
)
FILE_CORRUPT = KINDS.add(Topic.CORRUPT_FILES, "file_corrupt", "error", *CORRUPTION, needs_source=True)

WSL_LINUX_DRIVER = _sources(
    "wsl_linux_driver", "error", "Linux driver packages hide the driver of Windows", "purge the driver, and restart WSL"
)
RUNFILE_AND_PACKAGES = _sources(
    "runfile_and_packages", "error", "two drivers overwrite each other", "[purge](purging.md) the driver first"
)
DRIVER_PACKAGES_MIXED = _sources(
    "driver_packages_mixed",
    "warning",
    "the driver's packages are from two repositories or versions",
    "purge the driver first",
)
REPOSITORY_SIGNED_BY_CONFLICT = _sources(
    "repository_signed_by_conflict",
    "error",
    "apt has one repository twice, with different keys",
    "`site.yml` keeps the entry with the right key, and disables the others",
)
REPOSITORY_KEY_STALE = _sources(
    "repository_key_stale",
    "warning",
    "apt trusts only NVIDIA's key from before 2022",
    "`site.yml` disables that entry, keeping a copy, and adds one with today's key",
)
PURGE_REMOVED_TOO_MUCH = _sources(
    "purge_removed_too_much",
    "warning",
    "`apt purge '*nvidia*'` also took a kernel, a desktop or the container toolkit",
    "install them again before a reboot",
)
BOOT_FULL = _sources(
    "boot_full",
    "warning",
    "a new initramfs would not fit",
    "`site.yml` refuses to install a driver: remove old kernels",
)
