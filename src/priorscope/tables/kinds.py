"""Files that are not tables, known by their first bytes, so that a refusal can say what they are."""

import re
import zipfile
from pathlib import Path
from typing import IO

from priorscope.errors import InputError

_EXPORT = "Export it as CSV or Parquet."
_UNPACK = "Unpack it first; only gzip is read as it is."
_FROM_R = (
    "In R, export it with write.csv, or save a brms or rstanarm fit as an .rds file with saveRDS."
)
_LOAD = "Load it in Python and pass the object, or export it as CSV."
_ELSEWHERE = "Check the path."
_WORKSPACE = "an R workspace (.RData)"
# A pattern for the first bytes, what they show, and the way on. The first that matches counts.
_KINDS = (
    (
        rb"(ARROW1|FEA1)\0",
        "a Feather (Arrow IPC) file",
        "Read it with pandas or Polars and pass the frame, or save it as Parquet.",
    ),
    (rb"\xff\xff\xff\xff...\0.\0\0\0", "an Arrow IPC stream", _LOAD),
    (rb"\x80[\x02-\x05]", "a Python pickle", f"Opening one can run code. {_LOAD}"),
    (
        rb"\x93NUMPY",
        "a NumPy array (.npy)",
        "Load it with numpy.load, and pass it by name in a dict.",
    ),
    (rb"RD[ABX][23]\r?\n", _WORKSPACE, _FROM_R),
    (rb"[XB]\n\0\0\0[\x02\x03]|A\n[23]\n\d+\n", "an R object (.rds)", _FROM_R),
    (rb"\x0b\x0e\x0a[\x0c\xc1\xcd]", "an R object saved by qs", _FROM_R),
    (
        rb"(HDF5-based )?Julia (Data Format|data file)|7JL[\x01-\x1f]",
        "a Julia data file",
        "In Julia, export it with CSV.write.",
    ),
    (rb"MATLAB \d\.\d MAT-file", "a MATLAB file", _EXPORT),
    (
        rb"\x89HDF",
        "a netCDF or HDF5 file",
        "Such a file is read only as a fit, by its own path and without gzip.",
    ),
    (
        rb"CDF[\x01\x02\x05]",
        "a netCDF-3 file",
        "Open it with xarray and pass the Dataset, or save it as netCDF-4.",
    ),
    (rb"SQLite format 3", "an SQLite database", _EXPORT),
    (rb"<stata_dta>|[\x71-\x73][\x01\x02]\x01\0", "a Stata data set", _EXPORT),
    (rb"\$FL[23]@", "an SPSS data set", _EXPORT),
    (rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}", "a SAS data set", _EXPORT),
    (rb"BZh\d1AY", "a file packed with bzip2", _UNPACK),
    (rb"\xfd7zXZ", "a file packed with xz", _UNPACK),
    (rb"\x28\xb5\x2f\xfd", "a file packed with Zstandard", _UNPACK),
    (rb"7z\xbc\xaf|Rar!\x1a|.{257}ustar[\0 ]", "an archive of files", "Unpack it first."),
    (rb"\x1f\x8b", "a file packed twice with gzip", "Unpack it first."),
    (rb"%PDF-", "a PDF document", _ELSEWHERE),
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a", "an image", _ELSEWHERE),
    (rb"\x7fELF|\xcf\xfa\xed\xfe|MZ\x90\0", "a compiled program", _ELSEWHERE),
    (rb"version https://git-lfs", "a Git LFS pointer", "Fetch the file itself with git lfs pull."),
    (rb'\s*(\{\s*["}]|\[\s*([\[{"]|-?[\d.]+\s*,))', "JSON", _LOAD),
    (rb"(?i:\s*<(\?xml|!doctype|html|beast)\b)", "an XML or HTML document", _ELSEWHERE),
    (
        rb"(?i:#NEXUS)",
        "a NEXUS file of trees or sequences",
        "The draws are in the run's .p or .log file.",
    ),
    (
        rb"\[ID: \d+\]\s+\[\s+Gen\s+--",
        "MrBayes' file of diagnostics",
        "The draws are in its .p files.",
    ),
    (
        rb"name,thread_id,total_time,",
        "CmdStan's profile",
        "The draws are in the run's other files.",
    ),
    (rb"[\"`]?[\w.]+[\"`]? ?<-\s", "R code or a dump of data", _FROM_R),
    (
        rb"(?m:.*?^[ \t]*(parameters|model)\s{0,9}\{)",
        "the text of a Stan or BUGS model",
        "Give the draws that the sampler wrote.",
    ),
)
_TELLING_BYTES = 2**14


def require_table(start: bytes, name: str) -> None:
    """Refuse a file that starts as another kind does."""
    start = start[:_TELLING_BYTES].removeprefix(b"\xef\xbb\xbf")
    for pattern, kind, advice in _KINDS:
        if re.match(pattern, start, re.DOTALL):
            if advice == _UNPACK and name.casefold().endswith((".rdata", ".rda")):
                kind, advice = _WORKSPACE, _FROM_R
            raise _refusal(name, kind, advice)


def zip_kind(file: Path | IO[bytes], name: str) -> str:
    """ "workbook" or "zarr". Any other zip file is refused."""
    try:
        with zipfile.ZipFile(file) as archive:
            entries = archive.namelist()
    except zipfile.BadZipFile as error:
        raise InputError(f"{name} is a zip file that is truncated or damaged ({error}).") from None
    if {"zarr.json", ".zgroup"} & set(entries):
        return "zarr"
    if any(entry.startswith("xl/") or entry == "content.xml" for entry in entries):
        return "workbook"
    if all(entry.endswith(".npy") for entry in entries):
        raise _refusal(name, "a NumPy archive (.npz)", "In Python, pass dict(numpy.load(path)).")
    if "word/document.xml" in entries:
        raise _refusal(name, "a Word document", "Copy its table to a workbook.")
    raise _refusal(name, "a zip archive", "Unpack it first.")


def _refusal(name: str, kind: str, advice: str) -> InputError:
    return InputError(f"{name} is {kind}, not a table that can be read. {advice}")
