"""Torch environments in a user's hands, through changes and a purge."""

import ensurepip
import shutil
from pathlib import Path

from support.wheels import write_torch, write_wheel

HOST = "nocard-owned"
THESIS = "/home/student/thesis"
SITE = "lib/python3.11/site-packages"


def test_an_owner_loses_no_file_and_gains_no_rights(start, tmp_path):
    write_torch(tmp_path, "2.0.1+cu118", "11.8")
    write_torch(tmp_path, "2.7.1+cu126", "12.6")
    write_wheel(tmp_path, "numpy", "1.26.0")
    write_wheel(tmp_path, "tool", "1.0", script="tool")
    shutil.copy(next(Path(ensurepip.__file__).parent.glob("_bundled/pip-*.whl")), tmp_path)
    lab = start([HOST])
    root, student = lab.host(HOST), lab.host(HOST, "student")
    wishes = {"gpu_assume_cards": ["RTX 3090"], "torch_source": "auto", "torch_wheelhouse": str(tmp_path)}
    wishes |= dict.fromkeys(("nvidia_driver_version", "cuda_toolkit_version", "cudnn_version", "torch_version"), "none")
    wishes["gpu_verify_level"] = "none"

    def play(playbook, version="2.0.1", packages=(), **more):
        entry = {"path": THESIS, "version": version, "packages": packages}
        return lab.play(playbook, **wishes, torch_environments=[entry], **more)

    def purge():
        return play("purge.yml", cuda_purge_parts=["torch"], cuda_purge_confirm=True)

    student.check_output("ln -s /etc/taken.d %s", THESIS)
    refused = play("site.yml")
    assert (refused.statuses, "As student, could not create" in refused.told(HOST)) == ({HOST: "failed"}, True)
    assert root.check_output("find /etc -name 'taken.d*'") == ""

    student.check_output("rm %s", THESIS)
    assert play("site.yml").statuses == {HOST: "changed"}
    assert root.check_output("find /home/student ! -user student") == ""
    # Without its inventory, it is as an earlier release made it.
    student.check_output(
        f"cd {THESIS} && rm .gpulab-files.json && echo a > bin/run && echo '#' >> {SITE}/torch/version.py"
    )
    assert play("site.yml", packages=["tool"]).statuses == {HOST: "changed"}
    assert play("site.yml", "2.7.1").statuses == {HOST: "changed"}
    changed = play("site.yml")
    findings = [one["message"] for one in changed.records[HOST]["facts"]["findings"] if one["id"] == "torch_files_kept"]
    assert findings == [f"Files that the collection did not install are kept in {THESIS}.gpulab-kept-1."]

    student.check_output("echo b > %s/notes", THESIS)
    purged = purge()
    assert (purged.statuses, f"{THESIS}.gpulab-kept-2" in purged.told(HOST)) == ({HOST: "changed"}, True)
    # Some Pythons bundle a pip with a patched library, which counts as edited since its own list disagrees.
    assert student.check_output(
        "cd && find thesis* ! -type d ! -name '*.pyc' ! -path '*/_vendor/*' | sort"
    ).split() == [
        "thesis.gpulab-kept-1/bin/run",
        f"thesis.gpulab-kept-1/{SITE}/torch/version.py",
        "thesis.gpulab-kept-2/notes",
    ]
    assert purge().statuses == {HOST: "converged"}
    assert play("site.yml").statuses == {HOST: "changed"}
