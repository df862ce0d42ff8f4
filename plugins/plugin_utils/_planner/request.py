"""Private: the arguments of cuda_matrix that decide what a host gets, read once."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import dataclass

from .._catalog.tables import Catalog, load_catalog
from .._model.arguments import Arguments, Options, Uniform
from .._model.plan import Plan
from .._model.spelling import read_choice, read_flag, read_list
from .._parts.common.host import Host, read_host
from .._parts.common.situation import Situation
from .._parts.common.wishes import TypedWishes, Wishes, read_wishes
from .._parts.table import ROLES
from .pins import pinned_wishes
from .problem import HostProblem


@dataclass(frozen=True)
class Request:
    host: Host
    catalog: Catalog
    assumed_cards: list[object]
    installable_only: bool
    # The parts whose roles will not run.
    unselected: frozenset[str]
    typed: TypedWishes
    options: Options
    lock: Mapping[str, object]
    lock_file: object
    uniform: Uniform
    as_found: bool

    @functools.cached_property
    def situation(self) -> Situation:
        """Raises InputError for a wish that cannot be read."""

        def read(pins: Mapping[str, object]) -> Wishes:
            return read_wishes(self.typed.under(pins), self.options, self.host, self.catalog)

        situation = Situation(self.host, read({}), self.catalog, self.installable_only)
        return situation._replace(wishes=pinned_wishes(situation, read, self.lock, self.lock_file, self.uniform))

    @property
    def has_no_card(self) -> bool:
        """A what-if that does not mention cards may have any."""
        return "gpus" in self.host.facts and not self.host.cards

    def problem(self, whole: Plan | None = None) -> HostProblem:
        return HostProblem(self.situation, self.unselected, whole)


def selected_parts(arguments: Arguments) -> frozenset[str]:
    """`roles` names the roles that will run; by default all do."""
    roles = arguments.get("roles")
    names = ROLES if roles is None else [read_choice(role, "roles", tuple(ROLES)) for role in read_list(roles)]
    return frozenset(ROLES[name] for name in names)


def read_request(arguments: Arguments) -> Request:
    unselected = frozenset(ROLES.values()) - selected_parts(arguments)
    catalog, assumed_cards = load_catalog(arguments.get("catalog")), read_list(arguments.get("assume_cards"))
    return Request(
        host=read_host(arguments.get("host") or {}, assumed_cards, catalog),
        catalog=catalog,
        assumed_cards=assumed_cards,
        installable_only=read_flag(arguments.get("installable_only"), "installable_only"),
        unselected=unselected,
        typed=TypedWishes().under(arguments),
        options=arguments.get("options") or {},
        lock=arguments.get("lock") or {},
        lock_file=arguments.get("lock_file"),
        uniform=arguments.get("uniform") or {},
        as_found=bool(arguments.get("as_found")),
    )


def read_problem(arguments: Arguments) -> HostProblem:
    return read_request(arguments).problem()
