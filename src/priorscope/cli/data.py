"""The options that describe the data."""

from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from priorscope.errors import InputError
from priorscope.tables.cells import to_number
from priorscope.tables.read import read_table
from priorscope.tables.table import Table

_FILE = Parameter(group="Data file", allow_leading_hyphen=True)
File = Annotated[str | None, _FILE]
_GROUPS = Parameter(group="Groups and regressions", allow_leading_hyphen=True)
ForGroups = Annotated[str | None, _GROUPS]
ForFit = Annotated[list[str] | None, Parameter(group="Fits")]
# A number, or with --data the name of a column.
Summary = Annotated[
    str | None,
    Parameter(group="Summaries (numbers, or columns of --data)", allow_leading_hyphen=True),
]


@Parameter(name="*")
@dataclass(frozen=True)
class Data:
    data: Annotated[
        list[str] | None, _FILE, Parameter(consume_multiple=True, allow_leading_hyphen=False)
    ] = None
    "A CSV, TSV or xlsx file, or - for standard input. fit: its file, files or folder."
    column: File = None
    "The column of raw observations."
    by: File = None
    "A column of groups. The result has one row a group."
    sheet: File = None
    "The sheet of a workbook."
    decimal: Annotated[Literal["point", "comma"] | None, _FILE] = None
    "The decimal mark, for a file in which it is ambiguous."
    successes: Summary = None
    "binomial: the number of successes."
    n: Summary = None
    "The number of trials or observations. poisson: or the exposure. exponential: of events."
    total: Summary = None
    "poisson: the total count. exponential: the total time."
    mean: Summary = None
    "normal-mean: the sample mean. normal-variance, normal-sd with --column: the known mean."
    sigma: Summary = None
    "normal-mean, one-way: the known sd of one observation."
    sum_sq: Summary = None
    "normal-variance, normal-sd: the sum of squares about the known mean."
    value: Summary = None
    "estimate: the estimate."
    se: Summary = None
    "estimate: its standard error."
    ratio: Summary = None
    "estimate: a hazard, odds or risk ratio, in place of --value."
    low: Summary = None
    "estimate: the lower end of the ratio's 95% interval."
    high: Summary = None
    "estimate: its upper end."
    exposure: Summary = None
    "poisson with --column: each count's exposure."
    events: Summary = None
    "exponential with --column: 1 for an event, 0 for a censored time."
    log_likelihood: Annotated[str | None, Parameter(group="Your own likelihood")] = None
    "FILE.py:FUNCTION. That file is run as Python."
    support: Annotated[
        tuple[float, float] | None,
        Parameter(group="Your own likelihood", allow_leading_hyphen=True),
    ] = None
    "The parameter's range, such as 0 inf."

    t: Summary = None
    "t-test: the t statistic."
    n2: Summary = None
    "t-test: the second group's size."
    r2: Summary = None
    "regression: R squared."
    p: Summary = None
    "regression: the number of predictors."
    group: ForGroups = None
    "one-way, group-variances, t-test: the column of groups, which must be independent."
    paired_with: ForGroups = None
    "t-test: the column to subtract from --column."
    predictors: Annotated[
        list[str] | None, _GROUPS, Parameter(consume_multiple=True, allow_leading_hyphen=False)
    ] = None
    "regression: their columns. By default, all but --column."
    means: ForGroups = None
    "one-way: a column, or a quoted list such as '1.2 0.8 1.5'."
    sizes: ForGroups = None
    "one-way: the groups' sizes, likewise."
    sds: ForGroups = None
    "one-way: the groups' sds, if --sigma is not known."
    df: ForGroups = None
    "group-variances: the degrees of freedom of each --sum-sq."
    null_mean: ForGroups = None
    "one-way, t-test: the mean under the null."
    null_prior: ForGroups = None
    "group-variances: the prior of the common variance."
    standardized: Annotated[bool | None, _GROUPS] = None
    "one-way: the prior is in units of sigma."
    arms: ForGroups = None
    "difference: the model of each arm, such as binomial."
    first: ForGroups = None
    "difference: the first arm's summaries, such as 'successes=14 n=24'. Or use --group."
    second: ForGroups = None
    "difference: the second arm's. Give each prior option twice, once an arm."
    attach: Annotated[str | None, Parameter(group="Fits")] = None
    "The model, as FILE.py:NAME. That file is run as Python."
    fitted: ForFit = None
    "A prior that the fit was made under: 'b ~ normal(0, 1)'. Repeat for more."
    bounds: ForFit = None
    "A range that the prior's text does not give: 'tau=0:' or 'p=0:1'."
    derived: ForFit = None
    "A further quantity to report: 'ratio=a/b'."
    weights: Annotated[str | None, Parameter(group="Fits")] = None
    "The column of the draws' weights, or none. survey-mean: the column of 1/probability."
    uncentred: Annotated[bool | None, Parameter(group="Fits")] = None
    "The prior is on the intercept as reported, not at the predictors' means."
    normalised: Annotated[bool | None, Parameter(group="Fits")] = None
    "Every prior of the attached model integrates to 1 over its parameter's range."

    def given(self) -> dict[str, Any]:
        """The options that were set, apart from those that say how to read the file."""
        names = [f.name for f in fields(self) if f.name not in ("data", "sheet", "decimal")]
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def allow(self, model: str, *names: str) -> dict[str, Any]:
        """The given options, which must be among those named."""
        given = self.given()
        if unknown := given.keys() - set(names):
            raise InputError(
                f"{option(min(unknown))} does not apply to {model} here. It takes {', '.join(map(option, names))}."
            )
        return given

    def number(self, name: str) -> float | None:
        text = getattr(self, name)
        if text is not None and typed_number(text) is None:
            raise InputError(f"{option(name)} must be a number; got {text!r}.")
        return text and typed_number(text)

    def lists(self, *names: str) -> dict[str, Any]:
        """Options that each name a column of the file, or without one list numbers: "1 2 3"."""
        if absent := [name for name in names if getattr(self, name) is None]:
            raise InputError(
                f"{option(absent[0])} is missing. Or give --data, --column and --group."
            )
        found: dict[str, Any] = {
            name: [typed_number(v) for v in getattr(self, name).split()] for name in names
        }
        if columns := {
            name: getattr(self, name) for name, values in found.items() if None in values
        }:
            table = self.table(list(columns.values()))
            found |= {name: table.numbers(column) for name, column in columns.items()}
        return found

    def table(self, columns: list[str]) -> Table:
        if self.data is None:
            raise InputError(
                f"{columns[0]!r} is not a number. Use a point for decimals; if it names a column, "
                "give the file with --data."
            )
        if self.data[1:]:
            raise InputError("--data takes one file for this model.")
        decimal = {"point": ".", "comma": ",", None: None}[self.decimal]
        return read_table(self.data[0], columns, decimal, self.sheet)


def option(name: str) -> str:
    return "--" + name.replace("_", "-")


def typed_number(text: str) -> float | None:
    """The number that an option's value spells. Commas are ambiguous, so it has none."""
    if text.casefold().lstrip("+-") in ("nan", "inf"):
        return float(text)
    return None if "," in text else to_number(text.strip(), ".")
