"""The controller's half of cache_server: reads the role's variables."""

from typing import TypedDict

from ..module_utils._tasks.cache_server import Settings
from ..plugin_utils._ansible.cache_settings import read_cache_settings
from ..plugin_utils._ansible.route import RouteAction
from ..plugin_utils._ansible.variables import Result
from ..plugin_utils._ansible.wishes import CACHE


class Options(TypedDict, total=False):
    step: object
    megabytes: object


class Served(Result):
    settings: Settings
    url: str
    check_mode: bool


class ActionModule(RouteAction):
    OPTIONS = tuple(Options.__annotations__)

    def act(self, options: Options) -> Served:
        read = self.variables.read
        typed = {name: read(variable) for name, variable in CACHE.items()}
        typed["address"] = typed["address"] or read("ansible_host") or self.variables.name
        settings = read_cache_settings({**typed, "proxy": read("gpu_proxy"), "no_proxy": read("gpu_no_proxy")})
        if options.get("step") != "announce":
            self.add_environment(self.proxies() | self.hand_over_logins())
        result: Result = self.call("cache_server", {**options, "settings": settings})
        return {**result, "settings": settings, "url": settings["url"], "check_mode": self.check_mode}
