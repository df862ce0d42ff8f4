import pytest

from ansible_collections.gpulab.cuda.plugins.module_utils._tasks.transaction import apply_transaction

NAME, INSTALLED, NEWER = "libcudnn9-cuda-12", "9.10.2.21-1", "9.29.0.40-1"


@pytest.mark.parametrize(
    ("offered", "asked", "reinstalled"),
    [
        ([NEWER, INSTALLED], [], {f"{NAME}={INSTALLED}"}),
        ([NEWER, INSTALLED], [f"{NAME}=9.10.2"], {f"{NAME}={INSTALLED}"}),
        ([NEWER, INSTALLED], [f"{NAME}=9.29"], set()),
        ([NEWER], [], {NAME}),
    ],
    ids=["someone else's", "ours", "it moves anyway", "its version is gone"],
)
def test_a_package_that_lost_a_file_keeps_its_version(host, offered, asked, reinstalled):
    host.add_package(NAME, INSTALLED)
    host.answer("madison", "".join(f"{NAME} | {one} | https://mirror.example/cuda  Packages\n" for one in offered))
    host.answer("--simulate", "")
    apply_transaction(host.machine, {"reinstall": [NAME], "packages": asked})
    assert {call.split()[-1] for call in host.calls if "--reinstall" in call} == reinstalled
