"""A regular expression as the steps of a backtracking matcher, which `sparksql.functions.compiled` has."""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

import numpy as np

from sparksql.codegen.match_codes import TABLE_BYTES, Action, Answer
from sparksql.columnar.values import Numbers
from sparksql.functions.families.patterns.charsets import END, CharSet, union

_MOST_STEPS = 256
UNBOUNDED = (1 << 31) - 1


class Step(NamedTuple):
    action: Action
    operand: int = 0
    members: CharSet = ()
    least: int = 1
    most: int = 1


Steps: TypeAlias = tuple[Step, ...] | None  # None where the matcher lacks a feature, or there would be too many


def in_sequence(*parts: Steps) -> Steps:
    known = [part for part in parts if part is not None]
    if len(known) < len(parts) or sum(map(len, known)) > _MOST_STEPS:
        return None
    return tuple([step for part in known for step in part])


def first_of(*branches: Steps) -> Steps:
    rest = branches[-1]
    for branch in branches[-2::-1]:
        if branch is None or rest is None:
            return None
        rest = in_sequence((Step(Action.FORK, len(branch) + 1),), branch, (Step(Action.JUMP, len(rest)),), rest)
    return rest


def captured(body: Steps, group: int) -> Steps:
    return in_sequence((Step(Action.MARK, 2 * group),), body, (Step(Action.MARK, 2 * group + 1),))


def repeated(body: Steps, least: int, most: int | None, greedy: bool) -> Steps:
    if body is None or max(least, most or 0) > _MOST_STEPS:
        return None
    if greedy and len(body) == 1 and body[0].action is Action.ONE:
        return (Step(Action.MANY, 0, body[0].members, least, UNBOUNDED if most is None else most),)

    def optional(part: Steps) -> Steps:
        if part is None:
            return None
        return in_sequence((Step(Action.FORK, len(part)),), part) if greedy else first_of((), part)

    rest: Steps = ()
    if most is None:
        rest = optional((*body, Step(Action.JUMP, -len(body) - (2 if greedy else 3))))
    for _ in range(least, most or 0):
        rest = optional(in_sequence(body, rest))
    return in_sequence(*[body] * least, rest)


def required_texts(steps: tuple[Step, ...]) -> list[str]:
    """The runs of plain characters that no fork or jump can skip, the longest first."""
    runs, skippable = [""], 0
    for number, (action, operand, members, _, _) in enumerate(steps):
        if action in (Action.FORK, Action.JUMP):
            skippable = max(skippable, number + 1 + operand)
        if action is Action.ONE and number >= skippable and sum(end - start for start, end in members) == 1:
            runs[-1] += chr(members[0][0])
        elif action is not Action.MARK:
            runs.append("")
    return sorted(dict.fromkeys(filter(None, runs)), key=len, reverse=True)


class Machine(NamedTuple):
    steps: Numbers
    tables: Numbers
    anchored: bool


def machine_of(steps: tuple[Step, ...]) -> Machine:
    steps = (*steps, Step(Action.ACCEPT))
    tables = {_openers(steps): 0}
    words = [
        (action, tables.setdefault(members, len(tables)) if action <= Action.MANY else operand, least, most)
        for action, operand, members, least, most in steps
    ]
    answers = np.full((len(tables), TABLE_BYTES), Answer.NO, np.uint8)
    for table, members in zip(answers, tables):
        for start, end in members:
            table[start:end] = Answer.YES
        table[0x80:] = Answer.UNKNOWN if members and members[-1][1] > 0x80 else Answer.NO
    return Machine(np.array(words, np.int32), answers, steps[0].action is Action.START)


def _openers(steps: tuple[Step, ...]) -> CharSet:
    """The characters at which a match may start."""
    found: list[CharSet] = []
    pending, seen = [0], set()
    while pending:
        if (number := pending.pop()) in seen:
            continue
        seen.add(number)
        action, operand, members, least, _ = steps[number]
        if action is Action.ACCEPT:
            return ((0, END),)
        found.append(members)
        if action in (Action.FORK, Action.JUMP):
            pending.append(number + 1 + operand)
        if action is not Action.JUMP and (action > Action.MANY or not least):
            pending.append(number + 1)
    return union(*found)
