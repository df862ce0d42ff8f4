"""A lost file comes back at the installed version, though the source has a newer one."""

from lab.driving import has_clean_packages, loaded_driver, versions

NAMES = ("rtx3090-ubuntu2404", "rtx3090-rocky9", "rtx3090-leap15")
OLDER = "580.95.05"


def test_a_drivers_repair_moves_no_package(stand_ins):
    lab = stand_ins(*NAMES)
    assert lab.play("site.yml", nvidia_driver_version=OLDER).statuses == dict.fromkeys(NAMES, "changed")
    before = {name: versions(lab.host(name)) for name in NAMES}
    for name in NAMES:
        lab.host(name).check_output(f"rm $(find /usr/lib* -name libcuda.so.{OLDER}) /usr/bin/nvidia-smi")
    assert lab.play("site.yml", nvidia_driver_version="auto").statuses == dict.fromkeys(NAMES, "changed")
    for name, host in zip(NAMES, map(lab.host, NAMES), strict=True):
        assert (versions(host), loaded_driver(host), has_clean_packages(host)) == (before[name], OLDER, True)
