"""With real packages: a fresh K80 host against the same installs typed, then a no-change run against a ping play."""

import collections
import contextlib
import itertools
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from lab import hosts
from lab.driving import ansible, module_calls, open_host
from support.measuring import tell_pairs, timed
from support.upstream import CountingProxy, running

LAB, TYPED, OURS = f"bench-{os.getpid()}", "k80-typed", "k80"
TYPED_INSTALL = Path(__file__).with_name("typed_install.sh")
PING = [{"hosts": "all", "gather_facts": False, "tasks": [{"ansible.builtin.ping": None}]}]
INSTALLED = "dpkg-query --show; ls /opt/torch/lib/*/site-packages | grep -iE '^(torch|nvidia|numpy).*dist-info'"
MANY, PAIRS = 20, 5
LINK_MEGABITS = 200


def play(inventory, playbook, folder, *options, **settings):
    report = f"gpu_report_dir={folder}/report"
    done = ansible(
        "ansible-playbook", "-i", inventory, "-i", hosts.WISHES, playbook, "-e", report, *options, **settings
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


def type_the_installs(proxy):
    """With the reboot that loads the driver. Returns the seconds of each step."""
    port = hosts.port_of(LAB, TYPED)
    command = [
        *hosts.ssh_command(port),
        f"sudo sh -c 'cat > /root/typed && http_proxy={proxy} https_proxy={proxy} sh /root/typed'",
    ]
    done = subprocess.run(command, input=TYPED_INSTALL.read_text(), capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    hosts.reboot(LAB, TYPED)
    marks = re.findall(r"^step (\S+) (.*)$", done.stdout, re.MULTILINE)
    return {name: float(end) - float(start) for (start, name), (end, _next) in itertools.pairwise(marks)}


def task_seconds(folder):
    seconds = collections.Counter()
    for case in ElementTree.parse(next(Path(folder).glob("*.xml"))).iter("testcase"):
        seconds[re.sub(r"^.*?: (.* : )?| \w+=.*", "", case.get("name"))] += float(case.get("time"))
    return dict(seconds.most_common(8))


def tell_profile(title, seconds):
    print(f"  {title}:", *(f"  {spent:5.0f} s  {name}" for name, spent in seconds.items()), sep="\n", flush=True)


def fresh(inventory, folder, link, proxy=""):
    typed, steps = timed(lambda: type_the_installs(proxy))
    profiling = {"ANSIBLE_CALLBACKS_ENABLED": "ansible.builtin.junit", "JUNIT_OUTPUT_DIR": folder}
    ours, _output = timed(
        lambda: play(inventory, "site.yml", folder, "--limit", OURS, "-e", f"gpu_proxy={proxy}", **profiling)
    )
    installed = [
        set(open_host(hosts.port_of(LAB, name)).check_output(INSTALLED).splitlines()) for name in (TYPED, OURS)
    ]
    assert installed[0] == installed[1], installed[0] ^ installed[1]
    tell_pairs(f"a fresh converge over the typed installs, {link}, in seconds", [(ours, typed)], 0.8)
    tell_profile("typed", steps)
    tell_profile("site.yml", task_seconds(folder))


def no_change(inventory, names, folder):
    ping, limit = Path(folder, "ping.yml"), ("--limit", ",".join(names))
    ping.write_text(json.dumps(PING))
    # It opens the connections, and proves each host for this boot.
    play(inventory, "site.yml", folder, *limit)
    first = open_host(hosts.port_of(LAB, names[0]))
    pairs, calls = [], set()
    for _pair in range(PAIRS):
        play(inventory, ping, folder, *limit)
        before = module_calls(first)
        ours, output = timed(lambda: play(inventory, "site.yml", folder, *limit))
        pairs.append((ours, timed(lambda: play(inventory, ping, folder, *limit))[0]))
        calls.add(module_calls(first) - before - 1)
        assert len(re.findall(r"^\S+ +converged .* (\d+)/\1 install", output, re.MULTILINE)) == len(names), output
    tell_pairs(f"a no-change run over a ping play, {len(names)} hosts, in seconds", pairs, 2)
    print(f"  remote module calls a host: {max(calls)} (goal 2)", flush=True)


@contextlib.contextmanager
def two_fresh_hosts():
    with hosts.running(LAB, [TYPED, OURS], cold=True) as inventory, tempfile.TemporaryDirectory() as folder:
        yield inventory, folder


def main():
    with two_fresh_hosts() as (inventory, folder):
        fresh(inventory, folder, "on this machine's network")
        no_change(inventory, [OURS], folder)
        clones = hosts.add_clones(LAB, OURS, MANY)
        no_change(clones, list(json.loads(clones.read_text())["all"]["hosts"]), folder)
    with two_fresh_hosts() as (inventory, folder), running(CountingProxy(LINK_MEGABITS * 1e6 / 8)) as link:
        fresh(inventory, folder, f"at {LINK_MEGABITS} Mbit/s", link.url)


if __name__ == "__main__":
    main()
