import itertools

from hypothesis import given, settings, strategies

from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner.plan import make_plan
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner.request import read_problem
from ansible_collections.gpulab.cuda.plugins.plugin_utils._solver.choose import Chooser
from support.planning import host_after
from support.random_hosts import random_arguments

arguments = strategies.randoms(use_true_random=True).map(lambda generator: random_arguments(generator.choice))
quick = settings(max_examples=120)


def solvable_by_enumeration(problem, counts=lambda objection: True):
    """Tries every candidate in turn, with none of the search's grouping or ordering."""
    slots = [slot for slot in problem.slots if slot.required]
    allowed = {
        slot: [one for one in slot.candidates if not any(map(counts, problem.objections(slot, one)))] for slot in slots
    }

    def extend(chosen):
        if len(chosen) == len(slots):
            return True
        slot = slots[len(chosen)]
        return any(
            extend([*chosen, candidate])
            for candidate in allowed[slot]
            if not any(
                counts(one)
                for pair in zip(slots, chosen, strict=False)
                for one in problem.pair_objections(*pair, slot, candidate)
            )
        )

    return all(allowed.values()) and extend([])


@quick
@given(arguments)
def test_a_plan_breaks_no_rule_and_meets_every_demand(arguments):
    problem = read_problem(arguments)
    choice = Chooser(problem).choose()
    if choice is not None:
        assert {slot for slot in problem.slots if slot.required} <= choice.keys()
        assert [objection for item in choice.items() for objection in problem.objections(*item)] == []
        assert [
            one
            for pair in itertools.combinations(choice.items(), 2)
            for one in problem.pair_objections(*pair[0], *pair[1])
        ] == []


@quick
@given(arguments)
def test_a_conflict_is_reported_exactly_when_enumeration_finds_no_solution(arguments):
    result = make_plan(arguments)
    assert result["feasible"] == solvable_by_enumeration(read_problem(arguments))
    assert bool(result["conflicts"]) != result["feasible"]


@settings(max_examples=40)
@given(arguments)
def test_each_conflict_is_a_minimal_set(arguments):
    problem = read_problem(arguments)

    def solvable_within(parts):
        return solvable_by_enumeration(problem, lambda objection: parts.issuperset(objection.parts.split()))

    for conflict in make_plan(arguments)["conflicts"]:
        parts = set(conflict["parts"])
        assert not solvable_within(parts)
        assert all(solvable_within(parts - {part}) for part in parts)


@quick
@given(arguments)
def test_every_alternative_solves(arguments):
    for alternative in make_plan(arguments)["alternatives"]:
        assert make_plan({**arguments, **alternative})["feasible"]


@quick
@given(arguments)
def test_solving_again_on_the_resulting_host_gives_no_steps(arguments):
    first = make_plan(arguments)
    if first["feasible"]:
        second = make_plan({**arguments, "host": host_after(arguments["host"], first)})
        assert (second["feasible"], second["steps"]) == (True, [])


@quick
@given(arguments)
def test_the_order_of_cards_does_not_matter(arguments):
    host = {**arguments["host"], "gpus": [*arguments["host"]["gpus"], "RTX 2080 Ti"]}
    assert make_plan({**arguments, "host": host}) == make_plan(
        {**arguments, "host": {**host, "gpus": host["gpus"][::-1]}}
    )
