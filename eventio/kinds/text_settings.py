"""Settings that a framework has logged as text, in place of hyperparameters.

Transformers    JSON, under `args`
CleanRL         a Markdown table of `param` and `value`, under `hyperparameters`
Megatron-LM     one text for each argument, under its name, and all at the same step
"""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Mapping

from eventio.kinds import hparams
from eventio.kinds.hparams import HParam

Texts = Mapping[str, tuple[int, str]]  # the step and the text of each name's first value

_JSON, _TABLE = "args", "hyperparameters"
_OF_MEGATRON = "train_iters", "micro_batch_size", "global_batch_size", "tensor_model_parallel_size"
_NAME = re.compile(r"([A-Za-z_]\w*)(/text_summary)?")
_HEADER = re.compile(r"\s*\|\s*param\s*\|\s*value\s*\|\s*\n[-:| \r]+\n")
_ROW = re.compile(r"^\|([^|\n]+)\|(.*)\|[ \r]*$", re.MULTILINE)
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,99})(?P<fraction>(\.[0-9]+)?(e[-+]?[0-9]+)?)")
_LONGEST_WHOLE, _LONGEST_SINGLE = 1 << 18, 1 << 12  # characters


def name_of(tag: str) -> str | None:
    """Return the name under which a text of this tag might hold settings."""
    return match[1] if (match := _NAME.fullmatch(tag)) else None


def may_be_settings(name: str, text: str) -> bool:
    return len(text) <= (_LONGEST_WHOLE if name in (_JSON, _TABLE) else _LONGEST_SINGLE)


def settings_in(texts: Texts) -> dict[str, HParam]:
    """Return the settings among the texts of one file."""
    found: dict[str, HParam] = {}
    steps = {texts[name][0] for name in _OF_MEGATRON if name in texts}
    found |= {name: _value(text) for name, (step, text) in texts.items() if text and step in steps}
    if _TABLE in texts and (header := _HEADER.match(table := texts[_TABLE][1])):
        found |= {name.strip(): _value(x.strip()) for name, x in _ROW.findall(table, header.end())}
    if _JSON in texts:
        with contextlib.suppress(ValueError, RecursionError):  # then it is only a text
            found |= hparams.flatten(json.loads(texts[_JSON][1]))
    return found


def _value(text: str) -> HParam:
    """Return the number or the truth value that Python prints so, or else the text."""
    if number := _NUMBER.fullmatch(text):
        return float(text) if number["fraction"] else int(text)
    return {"True": True, "False": False}.get(text, text)
