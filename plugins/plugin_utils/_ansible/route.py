"""Private: what the actions that send a host's downloads through a proxy, the lab's cache or a bundle share."""

from __future__ import annotations

import base64
import json
from typing import Any

from ansible.utils.display import Display

from ...module_utils._download.cache_client import CLIENT_SHAPE
from ...module_utils._download.route import CACHE, LOGINS
from ...module_utils._host import paths as _paths
from ...module_utils._host.shape import Misshapen, parse_json
from ...module_utils._tasks.cache_server import CLIENT
from .._model.errors import InputError
from .._model.spelling import read_list, text_of
from .._report.text import printable
from .action import Action
from .url_logins import read_logins, read_proxy


class RouteAction(Action):
    _requires_connection = True

    def call(self, module: str, options: object) -> Any:
        result = self.execute(f"gpulab.cuda.{module}", options)
        if result.get("failed"):
            raise InputError("\n".join(str(result[key]) for key in ("msg", "module_stderr") if result.get(key)))
        return result

    def add_environment(self, environment: dict[str, str]) -> None:
        self._task.environment = [*(self._task.environment or ()), environment]

    def login_user(self) -> int:
        """Files travel as this user, not as root."""
        return int(self._low_level_execute_command("id -u", sudoable=False)["stdout"].split()[-1])

    def proxies(self) -> dict[str, str]:
        read = self.variables.read
        proxy = read_proxy(read)
        direct = ",".join(map(str, read_list(read("gpu_no_proxy")))).replace(" ", "")
        if proxy:
            return {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": direct}
        return {"no_proxy": direct} if direct and read("gpu_cache") else {}

    def hand_over_logins(self) -> dict[str, str]:
        """No remote call where the site has none."""
        logins = read_logins(self.variables.read)
        if self.check_mode or not any(logins.values()):
            return {}
        self.call("site_logins", {"logins": json.dumps(logins)})
        return {LOGINS: _paths.LOGINS}

    def through_cache(self) -> dict[str, str]:
        """A cache that fails costs time, and must not cost the run."""
        name = text_of(self.variables.read("gpu_cache"), "gpu_cache")
        answer = self.variables.cache_answer
        if not name:
            return {}
        try:
            cache = parse_json(base64.b64decode(answer["content"]), CLIENT_SHAPE, CLIENT)
        except Misshapen as error:
            trouble = f"{error} Write it anew with cache.yml."
        except KeyError:
            advice = "Check gpu_cache." if answer.get("unreachable") else "Set it up with cache.yml."
            trouble = f"{' '.join(str(answer.get('msg', 'It gave no address')).split()).rstrip('.')}. {advice}"
        else:
            trouble = self.call("download_route", {"step": "join_cache", "given": {"server": cache}})["trouble"]
            if not trouble:
                return {CACHE: cache["url"]}
        Display().warning(printable(f"{self.variables.name} downloads without the cache {name}: {trouble}"))
        return {}
