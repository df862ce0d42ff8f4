"""Kubernetes' own control plane on loopback, from conda-forge, with a lab host as its one node."""

import contextlib
import json
import subprocess
import threading
import time

from lab.driving import CHECKOUT
from lab.hosts import free_port

PROGRAMS = CHECKOUT / ".cache/kubernetes/bin"


def install():
    if not (PROGRAMS / "kubectl").exists():
        conda = subprocess.check_output([CHECKOUT / "tools/find_conda.sh", CHECKOUT / ".cache/conda"], text=True)
        channel = ("--override-channels", "--channel", "conda-forge")
        packages = ("kubernetes-server", "kubernetes-client", "etcd")
        subprocess.run([conda.strip(), "create", "-qy", "-p", PROGRAMS.parent, *channel, *packages], check=True)


class Cluster:
    def __init__(self, settings):
        self.settings = settings

    def kubectl(self, *words, given=None, check=True):
        command = [PROGRAMS / "kubectl", "--kubeconfig", self.settings, *words]
        done = subprocess.run(command, input=json.dumps(given), capture_output=True, text=True, check=False)
        assert done.returncode == 0 or not check, done.stderr
        return done.stdout

    def get(self, *words):
        return json.loads(self.kubectl("get", *words, "--output=json"))

    def create(self, kind, name, spec, version="v1", **about):
        given = {"apiVersion": version, "kind": kind, "metadata": {"name": name, **about}, "spec": spec}
        self.kubectl("create", "--validate=false", "--filename=-", given=given)

    def add_daemon_set(self, name, image, program, **spec):
        labels = {"app": name}
        containers = [{"name": "main", "image": image, "command": [program]}]
        template = {"metadata": {"labels": labels}, "spec": {"containers": containers, **spec}}
        self.create("DaemonSet", name, {"selector": {"matchLabels": labels}, "template": template}, "apps/v1")


@contextlib.contextmanager
def _running(folder, program, *options):
    with open(folder / f"{program}.log", "w") as log:
        process = subprocess.Popen([PROGRAMS / program, *options], cwd=folder, stdout=log, stderr=log)
    try:
        yield
    finally:
        process.kill()
        process.wait()


@contextlib.contextmanager
def control_plane(folder):
    install()
    etcd, peer, port = (f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port())
    subprocess.run(["openssl", "genrsa", "-out", folder / "key"], check=True, capture_output=True)
    (folder / "tokens").write_text("lab,admin,1,system:masters\n")
    server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(folder / "apiserver.crt")}
    settings = {
        "clusters": [{"name": "lab", "cluster": server}],
        "users": [{"name": "lab", "user": {"token": "lab"}}],
        "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}],
        "current-context": "lab",
    }
    (folder / "settings").write_text(json.dumps(settings))
    cluster = Cluster(folder / "settings")
    store = (f"--listen-client-urls={etcd}", f"--advertise-client-urls={etcd}", f"--listen-peer-urls={peer}")
    api = (
        *(f"--etcd-servers={etcd}", "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1"),
        *(f"--secure-port={port}", "--endpoint-reconciler-type=none", "--cert-dir=.", "--token-auth-file=tokens"),
        *("--service-account-key-file=key", "--service-account-signing-key-file=key", "--service-account-issuer=lab"),
        "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
    )
    client = ("--kubeconfig=settings", "--secure-port=0", "--leader-elect=false")
    with _running(folder, "etcd", *store), _running(folder, "kube-apiserver", *api):
        deadline = time.monotonic() + 180
        while cluster.kubectl("get", "--raw=/readyz", check=False) != "ok":
            assert time.monotonic() < deadline, (folder / "kube-apiserver.log").read_text()[-2000:]
            time.sleep(1)
        with (
            _running(folder, "kube-controller-manager", *client, "--controllers=daemonset"),
            _running(folder, "kube-scheduler", *client),
        ):
            yield cluster


@contextlib.contextmanager
def kubelet(cluster, name, host, labels):
    """Plays the kubelet's part: a pod's command holds a card, and a deleted pod goes once its process has ended."""
    cluster.create("Node", name, {}, labels=labels)
    status = json.dumps({"status": {"allocatable": {"pods": "20"}, "capacity": {"pods": "20"}}})
    cluster.kubectl("patch", "node", name, "--subresource=status", "--patch", status)
    started, ended = set(), threading.Event()

    def follow_pods():
        while not ended.wait(2):
            for pod in cluster.get("pods", f"--field-selector=spec.nodeName={name}")["items"]:
                unit, (program,) = pod["metadata"]["name"], pod["spec"]["containers"][0].get("command", [None])
                if "deletionTimestamp" in pod["metadata"]:
                    host.run(f"systemctl stop {unit}")
                    cluster.kubectl("delete", "pod", unit, "--force", "--grace-period=0", check=False)
                elif program and unit not in started:
                    started.add(unit)
                    job = f"ln -sf /bin/sleep /run/{program}; exec /run/{program} infinity 3</dev/nvidia0"
                    host.run(f"systemd-run --unit {unit} sh -c '{job}'")

    thread = threading.Thread(target=follow_pods)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
