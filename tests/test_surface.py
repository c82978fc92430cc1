"""What users meet first: docstrings, types and the words of notes."""

import ast
import dataclasses
import inspect
import os
import re
import string
from collections import Counter

import pytest

import priorscope as ps
from priorscope.report.notes import WORDS
from tests.support.files import ROOT, sources

EXPORTS = {name: getattr(ps, name) for name in ps.__all__}
RESULTS = {name for name, thing in EXPORTS.items() if hasattr(thing, "to_frame")}
# Users are handed these, and don't make them.
HANDED_BACK = RESULTS | {"Finding", "InputError", "Prior", "SurveyEstimate"}
CONSTRUCTORS = {
    f"{name}.{method}": getattr(owner, method)
    for name, owner in EXPORTS.items()
    for method in dir(owner)
    if method.startswith("from_") and name not in HANDED_BACK
}
PUBLIC = EXPORTS | CONSTRUCTORS


def sections(thing):
    """A numpydoc docstring's sections by heading. Inherited text doesn't count."""
    text = inspect.cleandoc(thing.__doc__ or "")
    summary, *rest = re.split(r"^(\w[\w ]*)\n-{3,}\n", text, flags=re.MULTILINE)
    return {"Summary": summary, **dict(zip(rest[::2], rest[1::2], strict=True))}


def entries(section):
    """The names that a Parameters or Attributes section describes."""
    heads = re.findall(r"^(\S.*?)(?: :.*)?$", section, re.MULTILINE)
    return [name.strip("\\*") for head in heads for name in head.split(", ")]


@pytest.mark.parametrize("name", PUBLIC)
def test_docstrings_have_the_sections_that_apply(name):
    found = sections(PUBLIC[name])
    needed = {"Summary", "Examples", "Attributes" if name in HANDED_BACK else "Parameters"}
    if inspect.isroutine(PUBLIC[name]):
        needed.add("Returns")
    assert needed <= {heading for heading, text in found.items() if text.strip()}
    assert ">>> import priorscope as ps" in found["Examples"]


@pytest.mark.parametrize("name", sorted(PUBLIC.keys() - HANDED_BACK))
def test_parameters_match_the_signature(name):
    described = entries(sections(PUBLIC[name]).get("Parameters", ""))
    assert sorted(described) == sorted(inspect.signature(PUBLIC[name]).parameters)


@pytest.mark.parametrize("name", sorted(RESULTS))
def test_a_result_has_the_attributes_that_it_describes(name):
    result = EXPORTS[name]
    known = {*dir(result), *(field.name for field in dataclasses.fields(result))}
    assert set(entries(sections(result).get("Attributes", ""))) <= known


def test_every_verb_s_result_type_is_exported():
    verbs = [thing for thing in EXPORTS.values() if inspect.isfunction(thing)]
    returned = {inspect.signature(verb).return_annotation for verb in verbs}
    assert returned - set(EXPORTS.values()) == set()


SOUND = """\
import priorscope as ps
fit = ps.Fit("fit.nc")
ps.compare(ps.Binomial(7, 20), "flat", "jeffreys").monotone
ps.compare(fit, alternative={"b": "normal(0, 1)"}).pareto_k
ps.Binomial(7, 20).successes
ps.prior("flat").interval
"""
MISSPELT = {
    "sucesses": "ps.Binomial(7, 20).sucesses",
    "intervall": 'ps.prior("flat").intervall',
    "comapre": "ps.comapre",
}


@pytest.mark.slow
def test_mypy_passes_sound_code_and_catches_misspellings(tmp_path, monkeypatch):
    mypy = pytest.importorskip("mypy.api")
    (script := tmp_path / "user.py").write_text(SOUND + "\n".join(MISSPELT.values()))
    monkeypatch.setenv("MYPYPATH", str(ROOT / "src"))
    # As for an installed package, errors inside priorscope are not the user's.
    options = ["--config-file=", "--follow-imports=silent", f"--cache-dir={os.devnull}"]
    report, _, _ = mypy.run([*options, str(script)])
    errors = [line for line in report.splitlines() if ": error: " in line]
    assert len(errors) == len(MISSPELT), report
    for name, error in zip(MISSPELT, errors, strict=True):
        assert f'has no attribute "{name}"' in error


def nodes(kind, package):
    """Each syntax node of a kind within a package, with its module's name."""
    for module, text in sources().items():
        if module.startswith(package):
            yield from ((module, n) for n in ast.walk(ast.parse(text)) if isinstance(n, kind))


def notes():
    """The place, code and value names of each `Note(...)` in the source."""
    for module, call in nodes(ast.Call, "priorscope"):
        if ast.unparse(call.func) == "Note":
            place, code = f"{module}:{call.lineno}", call.args[0]
            assert isinstance(code, ast.Constant), f"Spell the code out, at {place}"
            yield place, code.value, {keyword.arg for keyword in call.keywords}


def fields(template):
    used = (field for _, field, _, _ in string.Formatter().parse(template) if field)
    return {re.split(r"[.\[]", field)[0] for field in used}


def takes(words, values):
    if isinstance(words, str):
        return fields(words) == values
    if template := inspect.getclosurevars(words).nonlocals.get("template"):
        return fields(template) <= values
    try:
        inspect.signature(words).bind(**dict.fromkeys(values))
    except TypeError:
        return False
    return True


def test_every_note_has_words_and_no_words_are_unused():
    assert {code for _, code, _ in notes()} == set(WORDS)


def test_notes_and_their_words_have_the_same_values():
    unlike = [(place, code) for place, code, values in notes() if not takes(WORDS[code], values)]
    assert not unlike


def test_no_words_are_defined_twice():
    codes = Counter()
    for _, table in nodes(ast.AnnAssign, "priorscope.report.notes"):
        if ast.unparse(table.annotation) == "Words" and isinstance(table.value, ast.Dict):
            codes.update(key.value for key in table.value.keys if key)
    assert codes == dict.fromkeys(WORDS, 1)
