"""The oldest ansible-core with a real Python 3.6 on the hosts, and the newest ansible-core."""

import subprocess

import pytest

from lab.driving import CHECKOUT, loaded_driver
from lab.roots import CACHE

NAMES = ("rtx3090-ubuntu2204", "rtx3090-rocky9", "rtx3090-leap15")
TOOLKIT = {"cuda_toolkit_version": "13.0.1", "container_toolkit_version": "auto"}


def python_environment(version):
    found = subprocess.run(
        [CHECKOUT / "tools/find_conda.sh", CACHE / "conda"], stdout=subprocess.PIPE, text=True, check=True
    )
    micromamba, folder = found.stdout.strip(), CACHE / f"python-{version}"
    if not (folder / "bin/python").exists():
        subprocess.run(
            [micromamba, "create", "-qy", "-p", folder, "-c", "conda-forge", f"python={version}", "pip"], check=True
        )
    return folder


@pytest.mark.parametrize(
    ("core", "controller", "on_hosts"), [("ansible-core==2.16.*", "3.12", "3.6"), ("ansible-core", "3.14", None)]
)
def test_install_upgrade_and_purge(stand_ins, core, controller, on_hosts):
    lab = stand_ins(*(f"{name}-{controller.replace('.', '')}" for name in NAMES))
    names = [f"{name}-{controller.replace('.', '')}" for name in NAMES]
    lab.programs = python_environment(controller) / "bin"
    subprocess.run([lab.programs / "python", "-m", "pip", "install", "--quiet", "--upgrade", core], check=True)
    variables = dict(TOOLKIT)
    if on_hosts:
        variables["ansible_python_interpreter"] = "/opt/old/bin/python"
        archive = subprocess.run(
            ["tar", "-c", "-C", python_environment(on_hosts), "bin", "lib"], capture_output=True, check=True
        ).stdout
        for name in names:
            subprocess.run(
                [*lab.host(name).backend.ssh, "sudo mkdir /opt/old && sudo tar -x -C /opt/old"],
                input=archive,
                check=True,
            )
            assert lab.host(name).check_output("/opt/old/bin/python -V").startswith(f"Python {on_hosts}.")

    assert lab.play("site.yml", **variables).statuses == dict.fromkeys(names, "changed")
    second = lab.play("site.yml", **variables)
    assert (second.statuses, [second.changed(name) for name in names]) == (dict.fromkeys(names, "converged"), [0, 0, 0])
    assert lab.play("site.yml", **variables, nvidia_driver_version=620, gpu_serial=3).statuses == dict.fromkeys(
        names, "changed"
    )
    assert [loaded_driver(lab.host(name)) for name in names] == ["620.70.10"] * 3
    assert "-13.0.88-" in lab.host(names[2]).check_output("rpm --query cuda-cudart-13-0")
    assert lab.play("purge.yml", **variables, cuda_purge_confirm=True).statuses == dict.fromkeys(names, "changed")
