"""The name by which `pool/refits.py` still reaches `Draws.other_groups`."""

from dataclasses import replace

with_saved = replace
