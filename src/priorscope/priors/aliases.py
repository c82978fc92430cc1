"""Names for special cases of a family. Each is read as that family, so that closed forms apply."""

from dataclasses import replace
from typing import NamedTuple

from priorscope.errors import InputError
from priorscope.language.syntax import Call, Name, Node, parse, rebuilt
from priorscope.priors.family import plain_name


class Alias(NamedTuple):
    names: tuple[str, ...]
    # The words for each argument. `meaning` has the first of them.
    arguments: tuple[tuple[str, ...], ...]
    meaning: str


_DF = (("df", "nu"),)
_MEAN_AND_SIZE = (("mean", "mu"), ("n", "kappa", "concentration"))
ALIASES = {
    plain_name(name): alias
    for alias in (
        Alias(("std_normal",), (), "normal(0, 1)"),
        Alias(("half_flat",), (), "flat(lower=0)"),
        Alias(("chi_square", "chi_squared", "chi2"), _DF, "gamma(df / 2, 0.5)"),
        Alias(("inv_chi_square",), _DF, "inv_gamma(df / 2, 0.5)"),
        Alias(("beta_proportion",), _MEAN_AND_SIZE, "beta(mean=mean, n=n)"),
    )
    for name in alias.names
}
# The family that each truncates, if that is not its first argument.
_TRUNCATIONS = {"truncated": None, "truncatednormal": "normal", "truncatedcauchy": "cauchy"}
# The words for truncation. To a uniform, those that name its own ends don't truncate.
ENDS = dict.fromkeys(("lower", "lb", "low"), "lower") | dict.fromkeys(
    ("upper", "ub", "high"), "upper"
)


def without_aliases(node: Node) -> Node:
    node = rebuilt(node, without_aliases)
    call = Call(node.text, (), ()) if isinstance(node, Name) else node
    if isinstance(node, Call) and plain_name(node.name) in _TRUNCATIONS:
        return _truncated(node)
    if not (isinstance(call, Call) and (alias := ALIASES.get(plain_name(call.name)))):
        return node
    return node if call is not node and alias.arguments else _meaning(alias, call)


def _truncated(call: Call) -> Call:
    """Unnamed bounds come last."""
    named = [(word, value) for word, value in call.keywords if word.casefold() not in ENDS]
    if family := _TRUNCATIONS[plain_name(call.name)]:
        whole: list[Node] = [Call(family, call.arguments[:2], tuple(named))]
    else:
        whole = [*call.arguments[:1], *(value for _, value in named)]
    unnamed = call.arguments[2 if family else 1 :]
    ends = [*zip(("lower", "upper"), unnamed, strict=False)]
    ends += [(ENDS[w.casefold()], value) for w, value in call.keywords if w.casefold() in ENDS]
    match whole:
        case [Call(name, arguments, keywords)] if ends and len(unnamed) <= 2:
            return Call(name, arguments, (*keywords, *((f"{w[0]}b", end) for w, end in ends)))
    raise InputError(
        f"{call.name} takes one distribution and its bounds. Write it as in normal(0, 1, lower=0)."
    )


def _meaning(alias: Alias, call: Call) -> Node:
    own = [words[0] for words in alias.arguments]
    spelled = {word: words[0] for words in alias.arguments for word in words}
    given = list(zip(own, call.arguments, strict=False))
    given += [(spelled[k.casefold()], v) for k, v in call.keywords if k.casefold() in spelled]
    if len(call.arguments) > len(own) or sorted(word for word, _ in given) != sorted(own):
        raise InputError(f"Write {alias.names[0]}({', '.join(own)}), which is {alias.meaning}.")

    def filled(node: Node) -> Node:
        return dict(given)[node.text] if isinstance(node, Name) else rebuilt(node, filled)

    meant = filled(parse(alias.meaning))
    assert isinstance(meant, Call)
    others = tuple(pair for pair in call.keywords if pair[0].casefold() not in spelled)
    return replace(meant, keywords=meant.keywords + others)
