"""gpu_environments, its files of requirements, and the modulefiles and kernels of its environments."""

import json
import subprocess
from types import SimpleNamespace

import pytest

from ansible_collections.gpulab.cuda.plugins.action.cuda_verify import prove_and_judge
from ansible_collections.gpulab.cuda.plugins.plugin_utils._ansible.requirement_files import with_requirement_files
from ansible_collections.gpulab.cuda.plugins.plugin_utils._model.errors import InputError
from ansible_collections.gpulab.cuda.plugins.plugin_utils._parts.environments.launchers import free_name
from ansible_collections.gpulab.cuda.plugins.plugin_utils._parts.environments.locked import with_resolutions
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner.downloads import each_task
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner.lock import read_lock, update_lock
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner.plan import make_plan
from ansible_collections.gpulab.cuda.plugins.plugin_utils._report.preview import preview
from ansible_collections.gpulab.cuda.plugins.plugin_utils._report.record import Run, judge
from support.toolkits import add_toolkit

MODULES = "/usr/share/modules/modulefiles"
KERNEL = "/usr/local/share/jupyter/kernels/{}/kernel.json"
CLEAN = "numpy>=1.26\nscipy==1.14.1\ntool[fast]\n"
RESOLUTION = {"python": "3.11", "frameworks": {}, "from_torch_index": [], "packages": ["a==1.0 --hash=sha256:0f"]}


def plan(host, *entries, variable="gpu_environments", **wishes):
    host.add_card("0000:01:00.0", "2204")
    facts = {**host.facts(torch_environments=list(entries)), "driver": {"version": "535.261.03"}}
    given = {"host": facts, "installable_only": True, "options": {variable: list(entries)}}
    nothing = dict.fromkeys(("driver", "toolkit", "cudnn", "torch"), "none")
    return make_plan(with_resolutions(with_requirement_files({**nothing, **given, **wishes})))


def works(*arguments, **wishes):
    return each_task(plan(*arguments, **wishes)["work"], "torch")


def goal(*arguments, **wishes):
    return works(*arguments, **wishes)[0]["environment"]


def add_environment(host, path, *packages, **record):
    host.write(f"{path}/pyvenv.cfg", "prompt = gpulab-torch")
    host.write(f"{path}/gpulab.json", json.dumps({"format": 1, "torch": None, "packages": [], "files": [], **record}))
    for package in ("pip-25.0", *packages):
        host.write(f"{path}/lib/python3.11/site-packages/{package}.dist-info/RECORD")


def test_an_entry_has_torch_only_where_it_asks_for_it(host):
    entries = [
        {"path": "/srv/plain", "packages": ["scipy"]},
        {"path": "/srv/jax", "packages": "jax"},
        {"path": "/srv/named", "packages": ["torch==2.5.1"]},
        {"path": "/srv/implied", "packages": ["torchvision"]},
    ]
    planned = plan(host, *entries)["environments"]
    assert ([bool(one["torch"]) for one in planned], planned[0]["python"]) == ([False, False, True, True], "3.11")
    assert (planned[1]["packages"][0]["variant"], planned[2]["torch"]["version"]) == ("cuda12", "2.5.1")


def test_the_short_forms_plan_the_same(host):
    long = goal(host, {"path": "/opt/torch", "packages": ["torch==2.5.1", "scipy"]}, torch="auto")
    entry = {"path": "/opt/torch", "version": "2.5.1", "packages": ["scipy"]}
    assert long == goal(host, entry, variable="torch_environments") == goal(host, torch="2.5.1", torch_packages="scipy")


def test_the_short_forms_go_without_torch_only_for_packages_that_can(host):
    entry = {"path": "/srv/a", "version": "none"}
    assert works(host, entry, variable="torch_environments") == works(host, torch_packages=["scipy"]) == []
    assert goal(host, {**entry, "packages": ["scipy"]}, variable="torch_environments")["requirements"] == ["scipy"]
    assert goal(host, torch_packages=["jax"])["requirements"][0].startswith("jax[cuda12]==")


@pytest.mark.parametrize(
    ("asked", "packages", "actions"),
    [
        (["tool[a]"], ["tool[a]"], []),
        (["tool"], ["tool[a]"], ["repair"]),
        (["tool"], ["tool @ https://files.test/tool-1.0.tar.gz"], ["repair"]),
        (["tool[cuda13]"], ["tool[cuda12]"], ["replace"]),
        (["not ! one"], ["tool"], []),
    ],
)
def test_extras_and_urls_count_as_changes(host, asked, packages, actions):
    add_environment(host, "/srv/a", "tool-1.0", asked=asked)
    assert [step["action"] for step in plan(host, {"path": "/srv/a", "packages": packages})["steps"]] == actions


def test_pythons_headers_come_where_a_package_could_be_compiled(host):
    def headers(*packages, **wishes):
        (work,) = works(host, {"path": "/srv/a", "version": "2.5.1+cu124", "packages": list(packages)}, **wishes)
        return (work["transaction"] or {}).get("optional")

    assert headers("tool") is None
    add_toolkit(host, "12.6")
    assert (headers(), headers("tool")) == (None, ["python3.11-dev"])
    assert headers("tool", stack_options={"has_bundle": True}) is None
    host.add_package("python3.11-dev", "3.11.2-6")
    assert headers("tool") is None


def test_a_build_gets_the_toolkit_of_its_torchs_major(host):
    for series in ("11.8", "12.6"):
        add_toolkit(host, series)
    found = [goal(host, {"path": "/srv/a", "version": one})["compiling"] for one in ("2.5.1+cu124", "2.5.1+cu118")]
    assert ([one["cuda"] for one in found], found[0]["key"] != found[1]["key"]) == (["12.6", "11.8"], True)
    settings = found[0]["environment"]
    assert (settings["TORCH_CUDA_ARCH_LIST"], settings["FLASH_ATTN_CUDA_ARCHS"]) == ("8.6", "80")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.encode("utf-8-sig").rstrip(),
        CLEAN.replace("\n", "\r").encode(),
        ("# für alle\n\n" + CLEAN.replace("\n", "  # why \n")).encode("cp1252"),
        b"numpy >= \\\n 1.26\n\tscipy\xc2\xa0== 1.14.1\ntool[fast]\npkg_resources==0.0.0",
        b"numpy>=1.26\nscipy==1.14.1\n--requirement=inner/more.txt",
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(host, content):
    host.write("/files/inner/more.txt", "tool[fast] @ file:///croot/tool_1/work\n-r more.txt")
    host.path("/files/requirements.txt").write_bytes(content)
    file = str(host.path("/files/requirements.txt"))
    for entry in ({"requirements": file}, {"packages": file}, {"packages": [f"-r {file}"]}):
        found = goal(host, {"path": "/srv/a", **entry})
        assert (found["requirements"], found["listed"]) == (CLEAN.split(), None)
    assert goal(host, torch="auto", torch_packages=file)["requirements"][1:] == CLEAN.split()


def test_a_frozen_list_names_torchs_build_and_not_its_libraries(host):
    lines = ["--extra-index-url https://download.pytorch.org/whl/cu118", "torch==2.5.1", "nvidia-cublas-cu12==12.4.5.8"]
    lines += ["-e git+https://git.test/a.git@v1#egg=a", "https://files.test/b_c-2.0-py3-none-any.whl"]
    host.write("/frozen.txt", "\n".join(lines))
    found = goal(host, {"path": "/srv/a", "requirements": str(host.path("/frozen.txt"))})
    assert found["torch_requirements"] == ["torch==2.5.1+cu118"]
    assert [one.split("@")[0].strip() for one in found["requirements"]] == ["numpy", "a", "b_c"]


def test_a_list_from_poetry_export_gets_its_torch_and_cuda_builds(host):
    marker = ' ; python_version >= "3.10" and python_version < "4.0"\r\n'
    host.write("/jax.txt", f"jax==0.6.2{marker}scipy==1.14.1{marker}")
    host.write("/torch.txt", f"--extra-index-url https://download.pytorch.org/whl/cu118\r\ntorch==2.5.1{marker}")
    jax, torch = (
        goal(host, {"path": "/srv/a", "requirements": str(host.path(one))}) for one in ("jax.txt", "torch.txt")
    )
    assert (jax["requirements"][0], torch["torch_requirements"]) == ("jax[cuda12]==0.6.2", ["torch==2.5.1+cu118"])
    assert goal(host, torch_packages=str(host.path("jax.txt")))["requirements"] == jax["requirements"]


def test_a_project_gives_its_dependencies_extras_and_python(host):
    project = '[project]\nname = "p"\nrequires-python = ">=3.12"\ndependencies = ["a"]\n'
    host.write(
        "/pyproject.toml", f'\ufeff{project}[project.optional-dependencies]\ngpu = ["b", "p[x]"]\nx = ["c"]\ny = ["d"]'
    )
    found = goal(host, {"path": "/srv/a", "requirements": f"{host.path('/pyproject.toml')}[gpu]"})
    assert (found["requirements"], found["python_version"]) == (["a", "b", "c"], "3.12")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("r.txt", "a\nb c d", r"gpu_environments\[0\]: .*r.txt, line 2: 'b c d' is no requirement"),
        ("r.txt", "-e .", "--editable . cannot be followed"),
        ("r.txt", "-r gone.txt", "the controller has no file"),
        ("r.txt", "-i https://me:secret@index.test/simple", "^(?!.*secret).*takes no login"),
        ("r.txt", "git+https://git.test/a.git", "Write: NAME @"),
        ("r.txt", "#" * (3 << 20), "limit of 2 MB"),
        ("p.toml", "[project", "not valid TOML"),
        ("p.toml", '[tool.poetry.dependencies]\na = "^1"', "Export a requirements.txt"),
        ("p.toml", '[project]\ndependencies = ["a"]\n[tool.uv.sources]\na = {path = "x"}', "a source of its own"),
    ],
    ids=lambda value: value[:12],
)
def test_a_file_that_cannot_be_followed_is_refused(host, name, text, message):
    host.write(name, text)
    with pytest.raises(InputError, match=message):
        plan(host, {"path": "/srv/a", "requirements": str(host.path(name))})


def test_launchers_are_written_once_follow_the_name_and_are_purged(host):
    host.write(f"{MODULES}/theirs/1.0")
    add_environment(host, "/srv/a", "ipykernel-6.0")

    def converge(**entry):
        for work in works(host, {"path": "/srv/a", **entry}):
            assert not work["installs"]
            for path, text in work["launchers"].items():
                host.write(path, text) if text else host.path(path).unlink()
        assert plan(host, {"path": "/srv/a", **entry})["steps"] == []
        return sorted(path for path, text in host.facts()["launchers"]["files"].items() if text)

    assert converge(kernel="yes") == [KERNEL.format("a"), f"{MODULES}/a"]
    purge = plan(host, purge={"parts": ["torch"], "confirm": True})["work"]["cuda_purge"]
    assert {KERNEL.format("a"), f"{MODULES}/a"} <= set(purge["removal"]["paths"])
    assert converge(name="course") == [f"{MODULES}/course"]
    assert converge(name="theirs") == []
    assert "theirs is someone else's" in plan(host, {"path": "/srv/a", "name": "theirs"})["warnings"][-1]


def test_each_environment_gets_a_name_of_its_own():
    names = []
    for path in ("/home/ada/.venv", "/home/bob/.venv", "/opt/cuda", "/srv/My Env", "/数"):
        names.append(free_name(path, names))
    assert names == ["venv", "bob-venv", "opt-cuda", "my-env", "environment-1"]


def test_a_locked_framework_keeps_its_release(host):
    locked = {**RESOLUTION, "frameworks": {"jax": "0.6.2"}, "packages": ["jax==0.6.2"]}
    entry, lock = {"path": "/srv/a", "packages": ["jax"]}, {"environments": {"/srv/a": locked}}
    assert goal(host, entry, lock=lock)["requirements"] == ["jax[cuda12]==0.6.2"] != goal(host, entry)["requirements"]


def test_alike_hosts_share_a_resolution_which_outlasts_a_run_that_could_not_resolve(tmp_path):
    path, entry = tmp_path / "lock", {"torch": "none", "environments": {"/srv/a": RESOLUTION}}
    update_lock(path, {"one": entry, "two": entry})
    assert not update_lock(path, {"one": {"torch": "none"}})
    assert (read_lock(path), path.read_text().count("--hash")) == ({"one": entry, "two": entry}, 1)
    update_lock(path, {"one": {"torch": "none", "environments": {}}})
    assert read_lock(path)["one"] == {"torch": "none"}
    path.write_text(path.read_text().replace("a==1.0", "--index-url=https://other.test"))
    with pytest.raises(InputError, match="damaged or has been edited"):
        read_lock(path)


def test_a_repair_without_torch_is_told_as_such_and_downloads(host):
    add_environment(host, "/srv/a")
    told = preview(plan(host, {"path": "/srv/a", "packages": ["six"]}), host.facts())
    assert told["Changes"] == ["repair environment (six) in /srv/a"]
    assert told["Downloads"] == ["what environment (six) lacks: size not known beforehand"]
    (step,) = plan(host, {"path": "/srv/b", "packages": ["torch==2.5.1"]})["steps"]
    assert (step["part"], step["to"], "without_torch" in step) == ("torch", "2.5.1+cu124", False)


def test_a_host_that_no_check_applies_to_is_not_sent_to_verify(host):
    add_environment(host, "/srv/a", "six-1.17")
    entry = {"path": "/srv/a", "packages": ["six"]}
    planned, facts = plan(host, entry), host.facts(torch_environments=[entry])
    action = SimpleNamespace(check_mode=False, variables=None)
    proof = prove_and_judge(action, {"facts": facts, "plan": planned, "run": "if_changed", "level": "install"})
    assert judge(Run(facts, planned, nothing_to_prove=proof["nothing_to_prove"])) == ("converged", [])
    assert "run verify.yml" in judge(Run(facts, planned))[1][0]


def test_launchers_give_the_toolkits_libraries_unless_a_torch_has_come(host, tmp_path):
    host.write(f"{MODULES}/theirs/1.0")
    for series in ("11.8", "12.4", "12.6"):
        add_toolkit(host, series)
    entry, folders = {"path": "/srv/a", "kernel": True}, "/usr/local/cuda-12.6/lib64:/usr/local/cuda-12.4/lib64"
    files = works(host, {**entry, "packages": ["ctranslate2==4.6.0"]})[0]["launchers"]
    assert f'prepend-path LD_LIBRARY_PATH "{folders}"' in files[f"{MODULES}/a"]
    command = json.loads(files[KERNEL.format("a")])["argv"]
    assert command[4:7] == ["/srv/a/lib/python3.11/site-packages/torch", folders, "/srv/a/bin/python"]
    for torch, expected in ((tmp_path / "absent", f"{folders}:/own"), (tmp_path, "/own")):
        shown = [*command[:4], torch, folders, "/usr/bin/printenv", "LD_LIBRARY_PATH"]
        assert subprocess.check_output(shown, env={"LD_LIBRARY_PATH": "/own"}, text=True).strip() == expected
    assert "LD_LIBRARY_PATH" not in str(works(host, {**entry, "packages": ["jax"]})[0]["launchers"])


@pytest.mark.parametrize("is_entry", [True, False])
def test_the_library_path_is_the_same_before_and_after_the_install(host, is_entry):
    host.write(f"{MODULES}/theirs/1.0")
    add_toolkit(host, "12.6")
    packages = ["ctranslate2==4.6.0"]
    entries = [{"path": "/opt/torch", "packages": packages}] if is_entry else []
    wishes = {} if is_entry else {"torch_packages": packages}
    ((file, text),) = works(host, *entries, **wishes)[0]["launchers"].items()
    host.write(file, text)
    add_environment(host, "/opt/torch", "ctranslate2-4.6.0")
    assert ("/usr/local/cuda-12.6/lib64" in text, plan(host, *entries, **wishes)["steps"]) == (True, [])
