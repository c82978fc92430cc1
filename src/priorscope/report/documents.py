"""An audit as one file: HTML that needs no network, Markdown, or JSON."""

import io
import json
import platform
import re
from importlib import metadata, resources
from pathlib import Path
from typing import Any

from priorscope.analyses.audit.record import Audit
from priorscope.analyses.result import Result
from priorscope.errors import InputError
from priorscope.report.figures import plot
from priorscope.report.files import write_whole
from priorscope.report.page import MOST_ROWS, Block, Table, block_html, blocks
from priorscope.report.sentences import with_interval
from priorscope.report.verbs.audit import conclusion, methods
from priorscope.report.wording import printable

_MOST_FIGURES = 5
_TITLE = "Prior sensitivity report"


def save(audit: Audit, path: Path) -> None:
    write_whole(path, writer_for(path)(audit).encode())


def writer_for(path: Path) -> Any:
    writers = {".html": _html, ".htm": _html, ".md": _markdown, ".json": _json}
    if path.suffix.lower() not in writers:
        raise InputError(
            f"Can't tell what kind of report {path} is. End it in .html, .md or .json."
        )
    return writers[path.suffix.lower()]


def _versions() -> dict[str, str]:
    return {name: metadata.version(name) for name in ("priorscope", "numpy", "scipy")} | {
        "Python": platform.python_version()
    }


def _sections(audit: Audit) -> list[tuple[str, list[Block], Result | None]]:
    """Everything after the findings: a title, its content, and a result to draw."""
    setting: list[Block] = [
        f"The analysis is {audit.model}."
        + (f" The decision is {audit.decision}." if audit.decision else "")
    ]
    for header, rows in (
        (["prior", "as understood"], audit.priors),
        (["alternative", "as understood"], audit.alternatives),
    ):
        setting += (
            [
                Table(
                    header,
                    [[name, with_interval(prior, audit.model)] for name, prior in rows[:MOST_ROWS]],
                )
            ]
            if rows
            else []
        )
        setting += (
            [f"{len(rows) - MOST_ROWS:,} more are in the JSON report."]
            if len(rows) > MOST_ROWS
            else []
        )
    sections: list[tuple[str, list[Block], Result | None]] = [
        ("Priors", [*setting, *audit.notes], None)
    ]
    if audit.unchecked:
        sections.append(("Not checked", list(audit.unchecked), None))
    for i, (title, result) in enumerate(audit.results.items()):
        sections.append(
            (
                title,
                blocks(result),
                result if i < _MOST_FIGURES and result.verb != "prior_ess" else None,
            )
        )
    paragraph, references = methods(audit, _versions()["priorscope"])
    record = [
        *_versions().items(),
        ("seed", str(audit.seed)),
        ("SHA-256 of the input", audit.input_hash),
    ]
    return [
        *sections,
        ("Methods", [paragraph, *references], None),
        ("Reproducing this report", [Table(["item", "value"], record)], None),
    ]


def _html(audit: Audit) -> str:
    from jinja2 import Environment
    from markupsafe import Markup

    environment = Environment(autoescape=True, trim_blocks=True)
    environment.filters |= {
        "printable": printable,
        "block": lambda b: Markup(block_html(b)),
        "figure": lambda r: Markup(_svg(r)),
    }
    template = environment.from_string(
        resources.files(__package__).joinpath("report.html.jinja").read_text("utf-8")
    )
    return template.render(
        title=_TITLE, conclusion=conclusion(audit), audit=audit, sections=_sections(audit)
    )


def _svg(result: Result) -> str:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    image = io.StringIO()
    # Text stays text, which is quicker to draw and can be read aloud; the salt makes output repeatable.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": result.verb}):
        plot(result, Figure()).savefig(
            image, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    return image.getvalue()[image.getvalue().index("<svg") :]


def _markdown(audit: Audit) -> str:
    def escaped(text: object) -> str:
        return re.sub(r"([\\`*_\[\]<>|$#&~])", r"\\\1", printable(text))

    def as_markdown(block: Block) -> str:
        if isinstance(block, str):
            return escaped(block)
        lines = [f"| {' | '.join(map(escaped, row))} |" for row in (block.header, *block.rows)]
        return "\n".join([lines[0], "|---" * len(block.header) + "|", *lines[1:]])

    findings = "\n".join(
        f"{i}. **{f.level.capitalize()}.** {escaped(f)}" for i, f in enumerate(audit.findings, 1)
    )
    parts = [f"# {_TITLE}", escaped(conclusion(audit)), findings]
    for title, content, _ in _sections(audit):
        parts += [f"## {escaped(title)}", *map(as_markdown, content)]
    return "\n\n".join(parts) + "\n"


def _json(audit: Audit) -> str:
    results = {title: result.to_dict() for title, result in audit.results.items()}
    for found in results.values():
        # The rows that matter most, so that a fit of 10,000 quantities gives a small file.
        if len(rows := found["rows"]) > 200 and "quantity" in rows[0]:
            found["rows"] = sorted(
                rows, key=lambda row: -(row.get("relative") or row.get("prior") or 0)
            )[:200]
            found["rows_left_out"] = len(rows) - 200
    return (
        json.dumps(
            {**audit.to_dict(), "versions": _versions(), "results": results}, allow_nan=False
        )
        + "\n"
    )
