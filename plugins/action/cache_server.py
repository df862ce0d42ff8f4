"""The controller's half of cache_server: reads the role's variables."""

from ..plugin_utils._ansible.action import Arguments, Result, Variables
from ..plugin_utils._ansible.cache_settings import read_cache_settings
from ..plugin_utils._ansible.route import RouteAction


class ActionModule(RouteAction):
    OPTIONS = ("step", "megabytes")

    def act(self, arguments: Arguments, variables: Variables) -> Result:
        read = self.reader(variables)
        typed = {name: read(f"gpu_cache_{name}") for name in ("address", "port", "listen", "clients", "dir", "size")}
        typed["address"] = typed["address"] or read("ansible_host") or variables["inventory_hostname"]
        settings = read_cache_settings({**typed, "proxy": read("gpu_proxy"), "no_proxy": read("gpu_no_proxy")})
        if arguments.get("step") != "announce":
            self.add_environment(self.proxies(variables) | self.hand_over_logins(variables))
        result = self.call("cache_server", {**arguments, "settings": settings}, variables)
        return {**result, "settings": settings, "url": settings["url"], "check_mode": self._task.check_mode}
