"""Private: reads the arguments of cuda_matrix into a request, and a request into the solver's problem."""

from __future__ import annotations

from .._catalog.tables import load_catalog
from .._model.arguments import Arguments
from .._model.spelling import read_choice, read_flag, read_list
from .._parts.common.host import read_host
from .._parts.common.request import Request
from .._parts.common.situation import Situation
from .._parts.common.wishes import TypedWishes
from .._parts.table import ROLES
from .pins import pinned_wishes
from .problem import HostProblem


def selected_parts(arguments: Arguments) -> frozenset[str]:
    """`roles` names the roles that will run; by default all do."""
    roles = arguments.get("roles")
    names = ROLES if roles is None else [read_choice(role, "roles", tuple(ROLES)) for role in read_list(roles)]
    return frozenset(ROLES[name] for name in names)


def read_request(arguments: Arguments) -> Request:
    selected = selected_parts(arguments)
    catalog, assumed_cards = load_catalog(arguments.get("catalog")), read_list(arguments.get("assume_cards"))
    return Request(
        host=read_host(arguments.get("host") or {}, assumed_cards, catalog),
        catalog=catalog,
        assumed_cards=assumed_cards,
        installable_only=read_flag(arguments.get("installable_only"), "installable_only"),
        selected=selected,
        typed=TypedWishes().under(arguments),
        options=arguments.get("options") or {},
        lock=arguments.get("lock") or {},
        lock_file=arguments.get("lock_file"),
        uniform=arguments.get("uniform") or {},
        as_found=bool(arguments.get("as_found")),
    )


def situation_of(request: Request) -> Situation:
    return Situation(request.host, pinned_wishes(request), request.catalog, request.installable_only)


def problem_of(request: Request) -> HostProblem:
    return HostProblem(situation_of(request), request.selected)


def read_problem(arguments: Arguments) -> HostProblem:
    return problem_of(read_request(arguments))
