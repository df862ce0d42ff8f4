"""`make demo`: converges a Tesla K80 host and one with no card, and tears both down."""

import os
import subprocess
import sys
import time
from pathlib import Path

from . import hosts

CHECKOUT = Path(__file__).parent.parent.parent
REPORT = CHECKOUT / "gpu-report"
HEARTBEAT_SECONDS = 20


def show_progress(playbook, started):
    while True:
        try:
            return playbook.wait(HEARTBEAT_SECONDS)
        except subprocess.TimeoutExpired:
            minutes, seconds = divmod(int(time.monotonic() - started), 60)
            print(f"  ... {minutes}:{seconds:02d} so far", flush=True)


def main():
    started = time.monotonic()
    lab = f"demo-{os.getpid()}"
    with hosts.running(lab, ["k80", "nocard"]) as inventory:
        print("Two Debian 12 hosts are up: k80, with a simulated Tesla K80, and nocard.", flush=True)
        command = [Path(sys.executable).with_name("ansible-playbook"), "-i", inventory, "-i", hosts.WISHES, "site.yml"]
        status = show_progress(subprocess.Popen(command, cwd=CHECKOUT, stdin=subprocess.DEVNULL), started)
    if "SUDO_UID" in os.environ:
        subprocess.run(["chown", "-R", f"{os.environ['SUDO_UID']}:{os.environ['SUDO_GID']}", REPORT], check=False)
    print(
        "The packages are real and the card is simulated, so the device checks did not run (gpu_verify_level: install)."
    )
    print(f"The hosts are gone. The report is in {REPORT}: index.html, fleet.csv and hosts/*.json.")
    return status


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit("Interrupted. The lab's hosts are gone.")
