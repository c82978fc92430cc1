"""The words for each note's code: a format string, or a function of the note's values."""

from priorscope.notes import Note
from priorscope.report.notes import (
    changes,
    files,
    findings,
    fits,
    libraries,
    models,
    programs,
    r_fits,
    surveys,
    verbs,
)

WORDS = fits.WORDS | models.WORDS | surveys.WORDS | verbs.WORDS | findings.WORDS
WORDS |= changes.WORDS | files.WORDS | libraries.WORDS | programs.WORDS | r_fits.WORDS


def in_words(note: Note) -> str:
    words = WORDS[note.code]
    return words.format(**note.values) if isinstance(words, str) else words(**note.values)
