"""The controller's half of download_route: chooses the route, and checks and sends a bundle."""

from pathlib import Path

from ansible.utils.display import Display

from ..module_utils._download.route import BUNDLE
from ..module_utils._host import paths as _paths
from ..module_utils._tasks.bundle_files import Expected
from ..plugin_utils._ansible.action import NoOptions, controller_path
from ..plugin_utils._ansible.request import facts_of
from ..plugin_utils._ansible.route import RouteAction
from ..plugin_utils._ansible.variables import Result
from ..plugin_utils._ansible.windows import is_windows
from ..plugin_utils._model.plan import Plan, empty_plan
from ..plugin_utils._model.spelling import text_of
from ..plugin_utils._parts.common.exposures import trusted_search_path
from ..plugin_utils._planner.bundle import choose_manifest, require_whole, stored_path
from ..plugin_utils._planner.downloads import needs_of
from ..plugin_utils._planner.fresh_host import new_parts, refuse_what_no_bundle_holds


class Route(Result):
    environment: dict[str, str]


def _downloads_anything(plan: Plan) -> bool:
    """A new driver's packages are not in the work while it waits. A rollback must never wait for a bundle."""
    return any(needs_of(plan["work"]).values()) or "driver" in new_parts(plan) or "torch" in plan["work"]


class ActionModule(RouteAction):
    def act(self, options: NoOptions) -> Route:
        plan, environment = self.variables.plan or empty_plan(), self.proxies()
        bundle = text_of(self.variables.read("gpu_bundle"), "gpu_bundle")
        if is_windows(self):
            if bundle:
                Display().warning("No bundle covers Windows hosts. Give them gpu_windows_downloads.")
            return {"environment": environment}
        environment |= trusted_search_path(facts_of(None, self.variables))
        has_moved = "logins" in plan["work"] and self.call("site_logins", {})["changed"]
        environment |= self.hand_over_logins()
        if _downloads_anything(plan):
            environment |= self._send(controller_path(bundle), plan) if bundle else self.through_cache()
        return {"changed": has_moved, "environment": environment}

    def _send(self, folder: Path, plan: Plan) -> dict[str, str]:
        refuse_what_no_bundle_holds(plan["work"])
        manifest = choose_manifest(folder, facts_of(None, self.variables), plan)
        require_whole(folder, manifest)
        files = manifest["files"]
        asked = {"files": files, "sender": self.login_user()}
        expected: Expected = self.call("download_route", {"step": "expect", "given": asked})
        paths = {file["sha256"]: stored_path(folder, name, file) for name, file in files.items()}
        for checksum in expected["lacking"]:
            self._connection.put_file(str(paths[checksum]), f"{expected['incoming']}/{checksum}")
        sent = {"files": files, "incoming": expected["incoming"], "needs": needs_of(plan["work"])}
        self.call("download_route", {"step": "receive", "given": sent})
        return {BUNDLE: _paths.BUNDLE}
