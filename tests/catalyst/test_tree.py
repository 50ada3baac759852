"""Trees, on two families of nodes made for the purpose: terms, and steps that hold terms."""

from __future__ import annotations

import os
import pickle
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparksql.catalyst import expressions as e
from sparksql.catalyst.tree import Done, Node, derived
from sparksql.catalyst.types import INT
from sparksql.errors import Origin

DEEP = 5_000
HERE = Origin("1 + 2", 0, 1)


class Term(Node):
    @derived
    def total(self):
        return sum(child.total for child in self.children)


class Number(Term):
    value: int

    @derived
    def total(self):
        return self.value


class Digit(Number):
    pass


class Plus(Term):
    left: Term
    right: Term
    note: str = ""


class Grid(Term):
    first: Term | None
    row: tuple[Term, ...]
    rows: tuple[tuple[Term, ...], ...] = ()


class Step(Node):
    terms: tuple[Term, ...]
    below: Step | None = None


ONE, TWO, THREE, FOUR = map(Number, (1, 2, 3, 4))


def chain(height, bottom=ONE):
    for _ in range(height - 1):
        bottom = Plus(bottom, Number(1))
    return bottom


def double(node):
    return node.replace(value=node.value * 2) if isinstance(node, Number) else node


def test_children_come_from_the_fields_and_keep_their_places():
    grid = Grid(ONE, (TWO,), ((), (THREE, FOUR)), origin=HERE)
    assert grid.children == (ONE, TWO, THREE, FOUR)
    assert Grid(None, ()).children == ()
    changed = grid.with_children([FOUR, THREE, TWO, ONE])
    assert (changed, changed.origin) == (Grid(FOUR, (THREE,), ((), (TWO, ONE))), HERE)
    assert grid.with_children(list(grid.children)) is grid


def test_nodes_of_another_family_are_foreign():
    bottom = Step((Digit(1),))
    top = Step((TWO,), bottom)
    assert (top.children, top.foreign, top.height) == ((bottom,), (TWO,), 2)
    assert list(top.walk()) == [top, bottom]
    assert top.contains(Digit)
    assert not top.contains(Plus, Grid)
    assert top.with_foreign([THREE]) == Step((THREE,), bottom)


def test_replace_keeps_the_rest_and_refuses_an_unknown_field():
    changed = Plus(ONE, TWO, "note", origin=HERE).replace(right=THREE)
    assert (changed.values, changed.origin) == ((ONE, THREE, "note"), HERE)
    with pytest.raises(TypeError, match="rihgt"):
        changed.replace(rihgt=ONE)


def test_patterns_match_fields_in_order():
    match Plus(Digit(7), TWO):
        case Plus(Number(value), right, note):
            assert (value, right, note) == (7, TWO, "")
        case other:
            pytest.fail(f"{other} did not match")


@pytest.mark.parametrize("height", [1, DEEP])
def test_equality_ignores_only_the_origin(height):
    tree, same = chain(height, Plus(ONE, TWO)), chain(height, Plus(Number(1), TWO, origin=HERE))
    assert len({tree, same}) == 1
    for other in (Plus(TWO, ONE), Plus(ONE, TWO, "note"), Plus(Digit(1), TWO)):
        assert len({tree, chain(height, other)}) == 2


@pytest.mark.parametrize("height", [1, DEEP])
def test_trees_with_one_hash_can_still_differ(height):
    left, right = chain(height, Number(-1)), chain(height, Number(-2))
    assert hash(left) == hash(right)
    assert (left == right) is False


def test_equal_children_in_other_places_make_another_tree():
    assert len({Grid(ONE, (TWO,)), Grid(None, (ONE, TWO)), Grid(None, (), ((ONE,), (TWO,)))}) == 3


def test_rewrite_goes_down_before_children_and_up_after_them():
    visits = []

    def log(direction):
        return lambda node: visits.append((direction, node.total)) or node

    tree = Plus(ONE, TWO)
    assert tree.rewrite(log("down"), log("up")) is tree
    assert visits == [("down", 3), ("down", 1), ("up", 1), ("down", 2), ("up", 2), ("up", 3)]


def test_rewrite_visits_what_down_returns_unless_it_is_done():
    assert ONE.rewrite(lambda node: Plus(TWO, TWO) if node is ONE else node, double) == Plus(FOUR, FOUR)
    assert Plus(ONE, TWO).rewrite(lambda node: Done(THREE) if node is ONE else node, double) == Plus(THREE, FOUR)


def test_subtrees_without_a_needed_kind_are_skipped_and_shared():
    plain = Plus(ONE, TWO)
    tree = Plus(plain, Plus(Digit(3), FOUR))
    rewritten = tree.rewrite(up=double, needs=Digit.kind)
    assert rewritten == Plus(plain, Plus(Digit(6), FOUR))
    assert rewritten.left is plain
    assert list(tree.walk(Digit.kind)) == [tree, tree.right, Digit(3)]
    assert tree.find_all(Number) == [ONE, TWO, Digit(3), FOUR]


def test_a_deep_tree_needs_no_recursion():
    tree = chain(DEEP)
    assert tree.height == DEEP
    assert tree.total == len(tree.find_all(Number)) == DEEP
    assert tree.rewrite(down=double).total == tree.rewrite(up=double).total == 2 * DEEP
    assert tree.fold(lambda node, below: 1 + sum(below)) == 2 * DEEP - 1


@pytest.mark.parametrize("height", [2, DEEP])
def test_pickling_keeps_fields_and_origins(height):
    term = Grid(None, (chain(height, Digit(1, origin=HERE)),), ((TWO,),), origin=HERE)
    step = Step((term,))
    for _ in range(height):
        step = Step((ONE,), step)
    copy = pickle.loads(pickle.dumps(step))
    assert len({copy, step}) == 1
    [copied_term] = list(copy.walk())[-1].terms
    assert copied_term.origin == copied_term.find_all(Digit)[0].origin == HERE


def test_a_pickled_tree_is_hashed_anew_in_another_process():
    tree = e.Alias(e.Literal(1, INT), "name", 7)
    hash(tree)
    script = (
        "import pickle, sys; from sparksql.catalyst import expressions as e, types as t;"
        "tree = pickle.load(sys.stdin.buffer);"
        "print(tree in {e.Alias(e.Literal(1, t.INT), 'name', 7)}, tree.contains(e.Literal))"
    )
    environment = os.environ | {"PYTHONHASHSEED": "1"}
    output = subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps(tree), env=environment)
    assert output.split() == [b"True", b"True"]


def grids(terms):
    rows = st.lists(terms, max_size=2).map(tuple)
    return st.builds(Grid, st.none() | terms, rows, st.lists(rows, max_size=2).map(tuple))


TERMS = st.recursive(st.builds(Number, st.integers(-2, 0)), lambda terms: st.builds(Plus, terms, terms) | grids(terms))


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(TERMS, TERMS, st.sampled_from([1, 45]))
def test_walks_and_equality_agree_with_recursion(term, other, height):
    def doubled(node):
        return double(node.with_children([doubled(child) for child in node.children]))

    tree = chain(height, term)
    assert repr(tree.rewrite(up=double)) == repr(doubled(tree))
    assert tree.total == sum(node.value for node in tree.find_all(Number))
    assert (tree == chain(height, other)) == (repr(term) == repr(other))
    assert repr(pickle.loads(pickle.dumps(tree))) == repr(tree)
