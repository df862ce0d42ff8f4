"""What the report of 1,000 hosts costs, and what the look for misspelt variables costs, in CPU time."""

import json
import time

from ansible_collections.gpulab.cuda.plugins.plugin_utils._ansible.misspelt import misspelt_variables
from ansible_collections.gpulab.cuda.plugins.plugin_utils._report.artifact import artifact
from ansible_collections.gpulab.cuda.plugins.plugin_utils._report.files import fleet_files, host_files, read_fleet
from support.sample_report import sample_fleet


def seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


records = sample_fleet(nodes=991)
stored = host_files(records)
unit = min(seconds(lambda: host_files(records)) for _run in range(3))
names = [f"site_setting_{number}" for number in range(500)]
for title, work in {
    "the fleet files of 1,000 hosts": lambda: fleet_files(read_fleet(stored).records, prometheus=True),
    "looking through 500 variable names": lambda: list(misspelt_variables(names)),
}.items():
    spent = min(seconds(work) for _run in range(3))
    print(f"{title}: {spent * 1000:.0f} ms, {spent / unit:.2f} times writing these hosts as JSON")
print(f"index.html: {len(fleet_files(records, prometheus=False)['index.html']) / 1e6:.1f} MB")
print(f"the artifact: {len(json.dumps(artifact(records))) / len(records):.0f} bytes a host")
