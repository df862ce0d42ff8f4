"""The slow runs: whole converges of fresh hosts, beyond the Molecule scenarios."""

import pytest

from lab.driving import bound_drivers, cudnn_of_a_students_program, install_collection


@pytest.mark.parametrize(
    ("source", "name", "suite", "driver", "cudnn"),
    [
        ("tarball", "rtx3090", "bookworm", "535.", "91002"),
        ("git", "k80", "bookworm", "470.", "8500"),
        ("tarball", "rtx3090", "trixie", "550.", "92900"),
    ],
)
def test_the_installed_collection_converges_a_fresh_host(start, tmp_path, source, name, suite, driver, cudnn):
    lab = start([name, "nocard"], suite)
    if source == "git":
        # This one also stands for a hardened host that boots from the network.
        lab.host(name).check_output("echo 'Defaults umask=077' > /etc/sudoers.d/umask")
        lab.host(name).check_output(
            "DEBIAN_FRONTEND=noninteractive apt-get -qy purge linux-image-$(uname -r) initramfs-tools"
        )
    place = install_collection(source, tmp_path)
    first = lab.play("gpulab.cuda.site", installed_in=place)
    assert (first.status, first.statuses) == (0, {name: "changed", "nocard": "no_gpu"})
    assert "WARNING" not in first.output
    assert set(bound_drivers(lab.host(name))) == {"nvidia"}
    assert lab.host(name).file("/sys/module/nvidia/version").content_string.startswith(driver)
    assert cudnn_of_a_students_program(lab.host(name, "student")) == cudnn
    second = lab.play("gpulab.cuda.site", installed_in=place)
    assert (second.statuses[name], second.changed(name)) == ("converged", 0)
