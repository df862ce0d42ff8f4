import base64
import json
import os
import subprocess
import sys
import urllib.error
import urllib.request
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpulab.cuda.plugins.module_utils._download import files as _download
from ansible_collections.gpulab.cuda.plugins.module_utils._download import route as _route
from ansible_collections.gpulab.cuda.plugins.module_utils._download.logins import (
    Login,
    login_for,
    logins_in,
    without_logins,
)
from ansible_collections.gpulab.cuda.plugins.module_utils._download.relay import relayed
from ansible_collections.gpulab.cuda.plugins.module_utils._environments.python_tools import must_run
from ansible_collections.gpulab.cuda.plugins.module_utils._host import paths as _paths
from ansible_collections.gpulab.cuda.plugins.module_utils._host.errors import HostError
from ansible_collections.gpulab.cuda.plugins.module_utils._packages.apt import Apt
from ansible_collections.gpulab.cuda.plugins.module_utils._packages.apt_repositories import add_repository
from ansible_collections.gpulab.cuda.plugins.module_utils._packages.apt_sources import enabled_components
from ansible_collections.gpulab.cuda.plugins.module_utils._packages.dnf import Dnf
from ansible_collections.gpulab.cuda.plugins.module_utils._packages.repository_files import exposed_logins, hide_logins
from ansible_collections.gpulab.cuda.plugins.module_utils._packages.settings_files import (
    restore_settings,
    save_settings,
)
from ansible_collections.gpulab.cuda.plugins.plugin_utils._ansible.url_logins import read_logins, read_proxy
from lab.driving import ansible
from support.guarded_site import guarded_proxy, guarded_site, write_certificate
from support.keys import FINGERPRINT, KEY
from support.wheels import write_wheel

LOGIN = ("me@lab.test", "s3cret@/:#%ä $x")
PROXY_LOGIN = ("gate", "s3cret/@gate")
URL = "https://vendor.test/compute/cuda/repos/debian12/x86_64/"


@pytest.mark.parametrize(
    "text",
    [
        "https://<me:s3cret@>site.test/a",
        "HTTPS://<me:s3cret@>site.test",
        "https://<token@>site.test/a",
        "https://<:s3cret@>site.test/a",
        "https://<me@lab.test:s3%40cret@>site.test:8443/a",
        "https://<me:s3@cret@>site.test/a",
        "https://<me:s3/c#r?e t'\",;@>site.test/a",
        "https://<me:123456@>[::1]:80/a",
        "http://<lab:2024's3cret@>site.test:8080/a",
        "http://<o'brien:s3cret@>site.test/a",
        "['http://site.test:80','me@lab.test']",
        "htps://<me:s3cret@>site.test",
        "https:/<me:s3cret@>site.test",
        "https//<me:s3cret@>site.test",
        "<me:s3cret@>proxy.test:3128",
        "pypi=<me:s3cret@>site.test/simple",
        "tool @ git+https://<me:s3cret@>site.test/tool.git@v1",
        "tool@https://<me:s3cret@>site.test/tool.whl",
        "https://<a:b@>one.test,https://<c:d@>two.test",
        '{"pypi":"https://<a:b@>one.test","conda":"http://two.test:80","owner":"me@lab.test"}',
        "{pypi: https://<a:b@>one.test, conda: [https://<c:d@>two.test}",
        "tool @ git+ssh://git@site.test/tool.git@v1",
        "tool @ git+https://site.test:8443/tool.git@v1",
        "https://[::1]:8443/a@b",
        "file:///srv/a:b@c",
        "C:\\wheels@home",
        "/home/me@lab.test/a:b@c",
        "registry.test:5000/ubuntu:24.04@sha256:0123",
        "{owner: me@lab.test}",
    ],
)
def test_a_login_is_found_however_it_was_typed_and_nothing_else_is_touched(text):
    parts = text.replace(">", "<").split("<")
    assert without_logins("".join(parts)) == "".join(parts[::2])


@given(st.text(st.characters(codec="utf-8")), st.text(st.characters(codec="utf-8")))
def test_any_encoded_login_comes_back_as_it_was(user, password):
    url = f"https://{quote(user, safe='')}:{quote(password, safe='')}@site.test/a"
    assert (without_logins(url), logins_in(url)) == ("https://site.test/a", [("https://site.test/a", user, password)])


def test_a_login_is_for_its_own_server_and_the_nearest_folder_wins():
    logins = [Login("https://site.test/a/simple", "a", ""), Login("https://site.test:443/b", "b", "")]
    urls = ("https://site.test/a/files/x", "https://SITE.test/b/x", "http://site.test/a", "https://site.test:1/a")
    assert [getattr(login_for(url, logins), "user", None) for url in urls] == ["a", "b", None, None]


def test_logins_are_read_from_lists_mappings_and_text():
    variables = {
        "gpu_mirrors": '{"pypi": "https://a:\\u00e4@one.test/simple"}',
        "torch_environments": [{"path": "/srv/a", "packages": "x @ git+https://b:2@two.test/x.git, y"}],
        "gpu_proxy": " c:3%40@proxy.test:3128 ",
    }
    assert read_logins(variables.get) == {
        "sites": [("https://one.test/simple", "a", "ä"), ("https://two.test/x.git", "b", "2")],
        "proxy": [(read_proxy(variables.get), "c", "3@")],
    }
    assert read_proxy(variables.get) == "http://proxy.test:3128"


@pytest.fixture
def hand_over(tmp_path, monkeypatch):
    """As the controller does it, and the module after it."""
    monkeypatch.setattr(_route, "_logins", {"sites": [], "proxy": []})
    for name in [name for name in os.environ if name.lower().endswith("_proxy") or name.startswith("PIP_")]:
        monkeypatch.delenv(name)

    def hand_over(url, proxy=None):
        variables = {"torch_wheelhouse": url, "gpu_proxy": proxy}
        (tmp_path / "logins.json").write_text(json.dumps(read_logins(variables.get)))
        monkeypatch.setenv(_route.LOGINS, str(tmp_path / "logins.json"))
        for name in ("http_proxy", "https_proxy") if proxy else ():
            monkeypatch.setenv(name, read_proxy(variables.get))
        _route.take_route()

    return hand_over


@pytest.fixture(params=["http", "https"])
def sites(request, tmp_path, monkeypatch):
    """The site, and the open store that it may redirect to."""
    certificate = write_certificate(tmp_path) if request.param == "https" else None
    if certificate:
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate[0]))
    folder = tmp_path / "site"
    write_wheel(folder, "tool", "1.0")
    with (
        guarded_site(folder, login=LOGIN, certificate=certificate) as site,
        guarded_site(folder, certificate=certificate) as store,
    ):
        site.redirects = {"/old.whl": "/tool-1.0-py3-none-any.whl", "any.whl": store.url + "{path}"}
        (folder / "index.html").write_text(f'<a href="{site.url}/tool-1.0-py3-none-any.whl">tool</a>')
        yield site, store


def logins_seen_by(server):
    assert server.requests
    return [name for _path, headers in server.requests for name in headers if "authorization" in name.lower()]


def test_a_download_takes_its_login_along_a_redirect_only_to_the_same_server(sites, hand_over, tmp_path, monkeypatch):
    site, store = sites
    with guarded_proxy(site.url, login=PROXY_LOGIN) as proxy:
        hand_over(site.url_with_login, proxy.url_with_login)
        monkeypatch.setenv("no_proxy", store.url.partition("://")[2])
        _download.download([f"{site.url}/old.whl"], None, str(tmp_path / "got"))
    assert (tmp_path / "got/old.whl").read_bytes() == next((tmp_path / "site").glob("*.whl")).read_bytes()
    assert (len(proxy.requests), logins_seen_by(store)) == (2, [])


def test_the_login_in_the_hosts_own_netrc_is_used_and_not_redirected(sites, hand_over, tmp_path, monkeypatch):
    site, store = sites
    site.login = ("me", "s3cret")
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password s3cret\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    _download.download([f"{site.url}/old.whl"], None, str(tmp_path / "got"))
    assert logins_seen_by(store) == []


def test_pip_gets_its_wheel_through_the_proxy_and_is_told_no_password(sites, hand_over, tmp_path):
    site, store = sites
    script = (
        f'cat /proc/$$/environ /proc/$$/cmdline; exec {sys.executable} -m pip download --no-index -f "$1" -d "$2" tool'
    )
    with guarded_proxy(site.url, store.url, login=PROXY_LOGIN) as proxy:
        hand_over(site.url_with_login, proxy.url_with_login)
        told = must_run("download", "sh", "-c", script, "sh", f"{site.url}/", str(tmp_path / "got"))
    assert ([path.name for path in (tmp_path / "got").iterdir()], "s3cret" in told) == (
        ["tool-1.0-py3-none-any.whl"],
        False,
    )
    assert (site.url in told, len(proxy.requests), logins_seen_by(store)) == (True, 3, [])


def test_git_clones_with_a_login(sites, hand_over, tmp_path):
    site, _store = sites
    making = "git init -q a && git -C a -c user.name=a -c user.email=a@b commit -q --allow-empty -m a"
    making += " && git clone -q --bare a site/a.git && git -C site/a.git update-server-info"
    subprocess.run(making, shell=True, check=True, cwd=tmp_path)
    hand_over(site.url_with_login)
    must_run("clone", "git", "clone", f"{site.url}/a.git", str(tmp_path / "b"))
    assert "s3cret" not in (tmp_path / "b/.git/config").read_text()


def test_the_relay_checks_the_sites_certificate_and_says_so(hand_over, tmp_path):
    with guarded_site(tmp_path, login=LOGIN, certificate=write_certificate(tmp_path)) as site:
        hand_over(site.url_with_login)
        with pytest.raises(HostError, match=f"{site.url}/a.git.*CERTIFICATE_VERIFY_FAILED"):
            must_run("ask", "git", "ls-remote", f"{site.url}/a.git")
    assert site.requests == []


def test_the_relay_serves_only_its_own_program_and_only_downloads(hand_over, tmp_path):
    def status(proxy, body=None):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({"http": proxy}))
        try:
            return opener.open(site.url, body).status
        except urllib.error.HTTPError as error:
            return error.code

    with guarded_site(tmp_path, login=LOGIN) as site:
        hand_over(site.url_with_login)
        with relayed([site.url], {}) as program:
            proxy = program.environment["http_proxy"]
            assert [status(proxy), status(without_logins(proxy)), status(proxy, b"")] == [200, 407, 403]
    assert len(site.requests) == 1


def readable_by_all(host):
    files = [path for path in host.root.rglob("*") if path.is_file() and path.stat().st_mode & 0o004]
    return b"".join(path.read_bytes() for path in files)


@pytest.fixture
def repository(tmp_path):
    (tmp_path / "key.pub").write_text(KEY)
    keys = {"key_url": f"file://{tmp_path}/key.pub", "fingerprints": [FINGERPRINT], "keyring": "/etc/cuda.gpg"}
    return {"name": "nvidia", "url": URL, "signed": ["gpgcheck"], **keys}


OLD_FILES = {
    _paths.APT_NVIDIA: "Types: deb\nURIs: {}\nSuites: /\n",
    "/etc/apt/sources.list.d/mine.list.gpulab-backup": "deb {} /\n",
    "/etc/yum.repos.d/gpulab-nvidia.repo": "[gpulab-nvidia]\nbaseurl={}\nexclude=a\n",
    "/etc/zypp/repos.d/gpulab-nvidia.repo": "[gpulab-nvidia]\nbaseurl={}\npriority=99\n",
}


@pytest.mark.parametrize("password", ["s3cret%40", "s3cret%20two"])
@pytest.mark.parametrize("path", OLD_FILES)
def test_a_login_that_an_earlier_release_left_readable_is_moved_also_after_a_rollback(host, path, password):
    text = OLD_FILES[path].format(URL.replace("//", f"//me:{password}@"))
    host.write(path, text)
    assert (exposed_logins(host.machine), hide_logins(host.machine)) == ([path], True)
    assert (b"s3cret" in readable_by_all(host), hide_logins(host.machine)) == (False, False)
    restore_settings(host.machine, {path: base64.b64encode(text.encode()).decode()})
    assert b"s3cret" not in readable_by_all(host)


def test_saved_settings_hold_no_login_and_bring_the_old_one_back(host, hand_over, repository):
    store = host.path("/etc/apt/auth.conf.d/gpulab-nvidia.conf")
    hand_over("https://me:s3cret@vendor.test")
    add_repository(host.machine, repository)
    before, saved = store.read_bytes(), save_settings(host.machine)
    assert base64.b64encode(before).decode() not in saved.values()
    hand_over("https://vendor.test")
    assert (add_repository(host.machine, repository), store.exists()) == (True, False)
    restore_settings(host.machine, saved)
    assert (store.read_bytes(), b"s3cret" in readable_by_all(host)) == (before, False)


def test_dnfs_file_stays_private_and_keeps_its_bytes_when_an_option_changes(host, hand_over, repository):
    hand_over("https://me:s3cret@vendor.test")
    host.answer("rpm --import")
    manager, path = Dnf(host.machine), host.path("/etc/yum.repos.d/gpulab-nvidia.repo")
    manager.add_repository(repository)
    path.write_bytes(before := path.read_bytes() + b"# Gr\xfc\xdfe\r\n")
    assert manager.admit_vendor_drivers(True)
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (before + b"exclude=\n", 0o600)


def test_a_bundle_gets_the_hosts_rpm_sources_as_bytes_and_without_logins(host, tmp_path, monkeypatch):
    monkeypatch.setenv(_route.GATHERING, str(tmp_path / "bundle"))
    host.write("/etc/yum.repos.d/own.repo")
    host.path("/etc/yum.repos.d/own.repo").write_bytes(b"[own]\nname=\xfc\nbaseurl=https://me:s3cret@own.test/\n")
    Dnf(host.machine).keep_sources()
    kept = (tmp_path / "bundle/packages/sources/own.repo").read_bytes()
    assert kept == b"[own]\nname=\xfc\nbaseurl=https://own.test/\n"


def test_the_login_of_the_distributions_mirror_is_not_copied_into_the_open(host):
    host.write("/etc/apt/sources.list", "deb http://me:s3cret@mirror.test/debian bookworm main\n")
    host.path("/etc/apt/sources.list").chmod(0o600)
    assert Apt(host.machine).add_components(["contrib"])
    assert (b"s3cret" in readable_by_all(host), enabled_components(host.machine, "bookworm")) == (False, ["contrib"])


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("mine.list", b"# \xfc\r\ndeb URL / # \xdf\r\n", b"# \xfc\r\n# Disabled by gpulab.cuda: deb URL / # \xdf\r\n"),
        (
            "mine.sources",
            b"# \xfc\nTypes: deb\nURIs: URL\nSuites: /\n",
            b"# \xfc\nTypes: deb\nURIs: URL\nSuites: /\nEnabled: no\n",
        ),
    ],
)
def test_someone_elses_sources_keep_their_bytes_mode_and_owner(host, repository, name, before, after):
    before, after = (text.replace(b"URL", URL.encode()) for text in (before, after))
    host.write(f"/etc/apt/sources.list.d/{name}")
    path = host.path(f"/etc/apt/sources.list.d/{name}")
    path.write_bytes(before)
    path.chmod(0o640)
    group = os.getegid() or 4
    os.chown(path, -1, group)
    add_repository(host.machine, repository)
    files = [path, path.with_name(name + _paths.BACKUP)]
    assert [(one.read_bytes(), one.stat().st_mode & 0o777, one.stat().st_gid) for one in files] == [
        (after, 0o640, group),
        (before, 0o640, group),
    ]


MISTYPED = [
    {"gpu_mirrors": "https://me:s3cret@site.test"},
    {"gpu_mirrors": ["me:s3cret@site.test"]},
    {"gpu_mirrors": {"https://me:s3cret@site.test": "pypi"}},
    {"torch_wheelhouse": "htps://me:s3/cret@site.test"},
    {"torch_wheelhouse": ["https://me:s3cret@site.test"]},
    {"torch_packages": ["https://me:s3cret@site.test/a.whl"]},
    {"torch_environments": "[{path: /srv/a, wheelhouse: https://me:s3cret@site.test"},
    {"cudnn_archive": "ftp://me:s3cret@site.test/cudnn.tgz"},
    {"torch_source": "https://me:s3cret@site.test"},
]


def test_an_error_about_a_mistyped_url_does_not_quote_its_password(tmp_path):
    shared = {
        "gpu_host_description": {"gpus": ["RTX 3090"], "os": "debian 12"},
        "gpu_report_dir": str(tmp_path / "out"),
    }
    hosts = {f"host{number}": variables for number, variables in enumerate(MISTYPED)}
    (tmp_path / "hosts.json").write_text(json.dumps({"all": {"hosts": hosts, "vars": shared}}))
    done = ansible("ansible-playbook", "-vvv", "-i", tmp_path / "hosts.json", "plan.yml")
    records = [json.loads(path.read_text()) for path in tmp_path.glob("out/hosts/*.json")]
    assert [(one["status"], "site.test" in one["messages"][0]) for one in records] == [("failed", True)] * len(hosts)
    assert "cret@" not in done.stdout + "".join(path.read_text() for path in tmp_path.glob("out/**/*.*"))


def test_cuda_matrix_called_directly_keeps_logins_out_of_its_errors():
    arguments = json.dumps({"cards": ["RTX 3090"], "mirrors": ["{{ site }}"]})
    done = ansible(
        "ansible",
        "localhost",
        "-m",
        "gpulab.cuda.cuda_matrix",
        "-a",
        arguments,
        "-e",
        "site=https://me:s3cret@site.test",
    )
    assert ("https://site.test" in done.stdout, "s3cret" in done.stdout) == (True, False)
