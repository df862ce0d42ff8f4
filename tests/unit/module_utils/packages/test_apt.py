import pytest

from ansible_collections.gpulab.cuda.plugins.module_utils._host.errors import HostError
from ansible_collections.gpulab.cuda.plugins.module_utils._host.paths import APT_COMPONENTS
from ansible_collections.gpulab.cuda.plugins.module_utils._packages.apt import Apt, parse_simulation
from ansible_collections.gpulab.cuda.plugins.module_utils._packages.apt_sources import (
    components_drop_in,
    enabled_components,
)
from ansible_collections.gpulab.cuda.plugins.module_utils._packages.guard import unplanned
from ansible_collections.gpulab.cuda.plugins.module_utils._tasks.transaction import apply_transaction

COMPONENTS = ("contrib", "non-free", "non-free-firmware")


@pytest.mark.parametrize(
    ("line", "driver", "refusal"),
    [
        ("Inst libcuda1 (535.261.03-1 Debian:12 [amd64])", "535", None),
        ("Inst libcuda1 [535.261.03-1] (535.261.03-1 Debian:12 [amd64])", None, None),
        ("Inst nvidia-modprobe (535.161.07-1 Debian:12 [amd64])", "470", None),
        ("Inst gcc [4:12.1] (4:12.2 Debian:12 [amd64]) []", None, None),
        ("Inst libcuda1 (535.261.03-1 Debian:12 [amd64])", "470", "add libcuda1"),
        ("Inst libcuda1 (535.261.03-1 Debian:12 [amd64])", "535.26", "add libcuda1"),
        ("Inst libcuda1:i386 (535.261.03-1 Debian:12 [i386])", None, "add libcuda1:i386"),
        ("Inst libcuda1 [535.247.01-1] (535.261.03-1 Debian:12 [amd64])", "535", "change the installed driver"),
        ("Remv linux-image-amd64 [6.1.0]", "535", "remove linux-image-amd64"),
    ],
)
def test_what_a_simulation_may_show(line, driver, refusal):
    changes = parse_simulation(f"Reading package lists...\n{line}\nConf something (1)\n")
    assert len(changes) == 1
    assert [text[: len(refusal)] for text in unplanned(changes, driver)] == ([refusal] if refusal else [])


def test_a_refused_transaction_never_runs(host):
    host.answer("--simulate", "Remv gnome [1]\n")
    with pytest.raises(HostError, match="apt would also remove gnome"):
        apply_transaction(host.machine, {"packages": ["x"]})
    assert all("--simulate" in call for call in host.calls if " install " in call)


def test_headers_that_have_left_the_archive_get_advice(host):
    host.answer("--simulate", rc=100, stderr="E: Unable to locate package linux-headers-6.1.0-9-amd64\n")
    with pytest.raises(HostError, match="upgrade the kernel, reboot"):
        apply_transaction(host.machine, {"packages": ["linux-headers-6.1.0-9-amd64"]})


def test_the_drop_in_adds_what_debians_own_mirrors_lack(host):
    lines = [
        "deb [arch=amd64] http://mirror.test/debian/ bookworm main contrib # mine",
        "# deb http://off.test bookworm main",
    ]
    lines += [
        "deb cdrom:[Debian]/ bookworm main",
        "deb [signed-by=/etc/vendor.gpg] http://vendor.test/apt bookworm main",
    ]
    host.write("/etc/apt/sources.list", "\r\n".join([*lines, "deb http://mirror.test/debian bookworm-backports main"]))
    key = "Signed-By: /usr/share/keyrings/debian-archive-keyring.gpg\n"
    stanza = (
        f"Types: deb deb-src\n# note\nURIs: http://security.test\nSuites: bookworm-security\nComponents: main\n{key}"
    )
    host.write(
        "/etc/apt/sources.list.d/debian.sources",
        f"{stanza}\n{stanza.replace('security.test', 'off.test')}Enabled: no\n",
    )
    assert enabled_components(host.machine, "bookworm") == []

    assert Apt(host.machine).add_components(COMPONENTS)

    assert host.path(APT_COMPONENTS).read_text().split("\n", 1)[1] == (
        "Types: deb\nURIs: http://mirror.test/debian/\nSuites: bookworm\nComponents: non-free non-free-firmware\n\n"
        f"Types: deb\nURIs: http://security.test\nSuites: bookworm-security\nComponents: {' '.join(COMPONENTS)}\n{key}"
    )
    assert enabled_components(host.machine, "bookworm")[:3] == list(COMPONENTS)
    assert not Apt(host.machine).add_components(COMPONENTS)


def test_a_sites_own_archive_is_left_as_it_is(host):
    host.write("/etc/apt/sources.list", "deb [signed-by=/etc/site.gpg] http://apt.test/site bookworm main\n")
    assert enabled_components(host.machine, "bookworm")[:3] == list(COMPONENTS)
    assert components_drop_in(host.machine, "bookworm", COMPONENTS) == ""
    host.answer("--simulate", rc=100, stderr="E: Unable to locate package nvidia-smi\n")
    with pytest.raises(HostError, match="need a mirror of the distribution"):
        apply_transaction(host.machine, {"packages": ["nvidia-smi"]})


def test_undoing_a_failed_install_keeps_settings_that_were_there_before(host):
    host.add_package("old", Status="deinstall ok config-files")
    host.answer("--simulate --allow-downgrades install", "Inst old (1 Debian)\nInst new (1 Debian)\n")
    host.answer("--download-only")
    host.answer("--purge")
    host.answer(" remove new old")
    run = host.run

    def run_and_fail_to_install(command, *limits):
        if "--no-remove" in command:
            host.add_package("old")
            host.add_package("new")
        if "remove" in command and "--simulate" not in command:
            host.add_package("old", Status="deinstall ok config-files")
            host.add_package("new", Status="deinstall ok config-files")
        return run(command, *limits)

    host.run = run_and_fail_to_install
    with pytest.raises(HostError, match="2 packages that were added have been removed"):
        apply_transaction(host.machine, {"packages": ["old", "new"]})
    assert [call for call in host.calls if "--purge" in call] == ["dpkg --purge new"]
