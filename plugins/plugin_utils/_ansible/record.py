"""Private: a host's record, with what the fleet files need to know of its place in the inventory and the job."""

from __future__ import annotations

import datetime
import re
from typing import Any

from .._report.record import Run, host_record
from .._report.support import ageing_cards
from .action import Variables, plain_data
from .request import site_catalog

NO_GROUP_OF_THE_SITE = re.compile("ungrouped|gpulab_(failed_)?driver_changes")


def record_in_context(name: str, run: Run, variables: Variables) -> dict[str, Any]:
    now = datetime.datetime.now(datetime.timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
    return {
        **host_record(plain_data(name), run, now),
        "groups": [
            group for group in plain_data(variables["group_names"]) if not NO_GROUP_OF_THE_SITE.fullmatch(group)
        ],
        "ageing_cards": ageing_cards(run.facts, site_catalog(variables)),
        "awx_workflow_job": plain_data(variables.get("awx_workflow_job_id")),
    }
