"""Running the one command that is asked for, built from its verb's options and its model's inputs."""

import inspect
import io
import math
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from typing import Annotated, Any

from cyclopts import App, CycloptsError, Group, Parameter, UnknownOptionError

import priorscope
from priorscope.cli.config import with_config
from priorscope.cli.options import NO_FILE, DataFile, Refits, Several, Signed, dashed, typed_number
from priorscope.cli.source import Source, model_named, usage
from priorscope.cli.verbs import VERBS, ShownIf, Verb
from priorscope.errors import InputError
from priorscope.models.inputs import COMMANDS, Input, Kind
from priorscope.report.wording import listing, printable

# Every other kind of input is one piece of text.
_TYPES: dict[Kind, Any] = {
    Kind.FLAG: bool | None,
    Kind.RANGE: Annotated[tuple[float, float] | None, Parameter(allow_leading_hyphen=True)],
    Kind.PREDICTORS: Several,
    Kind.FILES: Several,
    Kind.REFITS: Refits,
    Kind.PRIORS: list[str] | None,
    Kind.RANGES: list[str] | None,
    Kind.FORMULAS: list[str] | None,
}
_FROM_A_TABLE = {Kind.NUMBER, Kind.BY_GROUP, Kind.COLUMN, Kind.MODEL}
_VALUES_TAKEN = {Kind.FLAG: 0} | dict.fromkeys((Kind.PREDICTORS, Kind.FILES, Kind.REFITS), math.inf)
_FILE_OPTIONS = [field.name for field in fields(DataFile)]
_QUESTIONS = ("--help", "-h", "--version")


def run(arguments: Sequence[str] | None = None) -> int:
    """The exit status. Any failure ends with one short line."""
    if sys.stdout is None:
        return _fail("can't write the output: it is closed", 1)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = _dispatch(with_config(sys.argv[1:] if arguments is None else list(arguments)))
        sys.stdout.flush()
    except (InputError, CycloptsError) as error:
        return _fail(f"error: {error}", 2)
    except MemoryError:
        return _fail("out of memory", 1)
    except OSError as error:
        # Python flushes standard output again as it exits, which must not fail a second time.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _fail(f"can't write the output: {error.strerror}", 1)
    return status or 0


def _fail(message: str, status: int) -> int:
    print(f"priorscope: {' '.join(map(printable, message.splitlines()))}", file=sys.stderr)
    return status


def _dispatch(words: Sequence[str]) -> int | None:
    if not words or words[0] not in VERBS:
        return _all_verbs()(words)
    name, verb, rest = f"priorscope {words[0]}", VERBS[words[0]], list(words[1:])
    if "source" not in inspect.signature(verb.function).parameters:
        return _app(name, default_command=verb.function)(rest)
    place = _place_of_model(rest)
    if place is None and not verb.only:
        if not set(rest) & set(_QUESTIONS):
            raise InputError(f"Name a model after {words[0]}: {', '.join(_models_for(verb))}.")
        return _overview(name, verb)([word for word in rest if word in _QUESTIONS])
    model = model_named(verb.only if place is None else rest.pop(place))
    if verb.only not in ("", model.command):
        raise InputError(f"{words[0]} takes only {verb.only}.")
    try:
        return _app(f"{name} {model.command}", default_command=_command(verb, model, rest))(rest)
    except UnknownOptionError as error:
        option = (error.token.keyword or error.token.value).partition("=")[0]
        if option in (*_every_option(), *map(dashed, _FILE_OPTIONS)):
            raise InputError(
                f"{option} does not apply to {model.command} here. See {name} {model.command} --help."
            ) from None
        raise


def _app(name: str, **settings: Any) -> App:
    app = App(
        name=name,
        version=priorscope.__version__,
        default_parameter=Parameter(negative=()),
        result_action="return_value",
        exit_on_error=False,
        print_error=False,
        suppress_keyboard_interrupt=False,
        **settings,
    )
    # Only the top of the help lists these.
    app["--help"].show = app["--version"].show = name == "priorscope"
    return app


def _all_verbs() -> App:
    """For the list of verbs, and for the nearest to one that is misspelt."""
    app = _app("priorscope", help=priorscope.__doc__)
    for name, verb in VERBS.items():
        app.command(App(name=name, help=_summary(verb.function)))
    return app


def _overview(name: str, verb: Verb) -> App:
    """For a verb's help, which lists its own options and its models."""
    app = _app(
        name,
        default_command=_described(lambda: None, verb, _own_parameters(verb)),
        usage=f"Usage: {name} MODEL [OPTIONS]",
    )
    models = Group("Models", help=f"`{name} MODEL --help` lists a model's options.", sort_key=0)
    for command in _models_for(verb):
        app.command(App(name=command, help=_summary(COMMANDS[command]), group=models))
    return app


def _models_for(verb: Verb) -> list[str]:
    return sorted(name for name, m in COMMANDS.items() if verb.takes(m))


def _summary(documented: Any) -> str:
    return (inspect.getdoc(documented) or "").partition("\n\n")[0]


def _every_option() -> dict[str, Input]:
    every = [model.options() for model in COMMANDS.values()]
    return {dashed(name): declared for options in every for name, declared in options.items()}


def _place_of_model(words: Sequence[str]) -> int | None:
    """The first word that is neither an option nor an option's value."""
    if words and not words[0].startswith("-"):
        return 0
    known = _every_option()
    values_left: float = 0
    for place, word in enumerate(words):
        if word in ("--", *_QUESTIONS) or (word.startswith("--") and "=" in word):
            values_left = 0
        elif word.startswith("--"):
            values_left = _VALUES_TAKEN.get(known[word].kind, 1) if word in known else 1
            values_left = math.inf if word == "--var-names" else values_left
        elif values_left:
            values_left -= 1
        elif typed_number(word) is None:  # a number is the second of a pair
            return place
    return None


def _command(verb: Verb, model: type[Any], words: Sequence[str]) -> Callable[..., int | None]:
    """The verb, as a function of its own options and the model's."""
    inputs = _design(model) if verb.takes_design else _inputs(model, words)
    group = Group("Model", help=_guide(model, inputs, verb), sort_key=0)
    parameters = [_hidden_if_of_no_use(each, model) for each in _own_parameters(verb)]
    if clash := inputs.keys() & {parameter.name for parameter in parameters}:
        raise InputError(
            f"{dashed(min(clash))} is both the verb's option and {model.__name__}'s. "
            "Give that Input another name with option=."
        )
    parameters += [_parameter(name, inputs, group) for name in inputs]
    if any(declared.kind in _FROM_A_TABLE for declared in inputs.values()):
        parameters.append(_keyword("data_file", DataFile, NO_FILE))

    def command(data_file: DataFile = NO_FILE, **options: Any) -> int | None:
        source = Source(model, {name: options.pop(name, None) for name in inputs}, data_file)
        with source.naming_lines():
            return verb.function(source, **options)

    return _described(command, verb, parameters)


def _design(model: type[Any]) -> dict[str, Input]:
    return {name: replace(model.inputs[name], kind=Kind.CONSTANT) for name in model.design_names()}


def _inputs(model: type[Any], words: Sequence[str]) -> dict[str, Input]:
    """The model's options, and those of a model that one of them names."""
    own = model.options()
    taken = {*own, *(d.alias for d in own.values()), *_FILE_OPTIONS}
    inner: dict[str, Input] = {}
    for name, declared in own.items():
        if declared.kind is Kind.MODEL and (command := _value_of(dashed(name), words)):
            inner |= model_named(command).options()
    return own | {name: declared for name, declared in inner.items() if name not in taken}


def _value_of(option: str, words: Sequence[str]) -> str | None:
    parts = [part for word in words for part in word.split("=", 1)]
    return parts[parts.index(option) + 1] if option in parts[:-1] else None


def _guide(model: type[Any], inputs: Mapping[str, Input], verb: Verb) -> str:
    """What to give for this model, and how to give its priors."""
    if verb.takes_design:
        return "Give the design, and no outcome."
    sentences = [_summary(model), f"Give {usage(model)}."]
    if any(declared.kind is Kind.NUMBER for declared in inputs.values()):
        sentences.append("A number's option may name a column of --data instead.")
    if model.open_places:
        sentences.append('Write a prior as "b ~ normal(0, 1)", and repeat its option for more.')
    elif model.places[1:]:
        sentences.append(
            f"Give each prior option once for each of {listing(model.places)}: in that order, "
            f'or as "{model.places[0]} ~ flat".'
        )
    return " ".join(sentences)


def _own_parameters(verb: Verb) -> list[inspect.Parameter]:
    _source, *parameters = inspect.signature(verb.function).parameters.values()
    return parameters


def _hidden_if_of_no_use(parameter: inspect.Parameter, model: type[Any]) -> inspect.Parameter:
    marks = getattr(parameter.annotation, "__metadata__", ())
    if any(isinstance(mark, ShownIf) and not getattr(model, mark.trait) for mark in marks):
        return parameter.replace(annotation=Annotated[parameter.annotation, Parameter(show=False)])
    return parameter


def _parameter(name: str, inputs: Mapping[str, Input], group: Group) -> inspect.Parameter:
    declared = inputs[name]
    names = [name, declared.alias] if declared.alias and declared.alias not in inputs else [name]
    settings = Parameter(name=list(map(dashed, names)), help=declared.help, group=group)
    return _keyword(name, Annotated[_TYPES.get(declared.kind, Signed), settings], None)


def _keyword(name: str, annotation: Any, default: Any) -> inspect.Parameter:
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )


def _described(function: Any, verb: Verb, parameters: list[inspect.Parameter]) -> Any:
    """The function, with the signature and the docstring that Cyclopts is to read."""
    function.__signature__ = inspect.Signature(parameters)
    function.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    function.__doc__ = verb.function.__doc__
    return function
