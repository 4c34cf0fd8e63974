"""Users' text, made safe for the places it goes: messages, terminals and file names."""

import re
from collections.abc import Container, Iterable
from typing import Any

CONTROLS = re.compile(
    "[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_DEVICE_NAME = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\.|$)", re.IGNORECASE)
_UNPORTABLE = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*%]|[. ]\Z')
_LONGEST_NAME = 160
# Three or more dotted numbers are a version or a date. In "3e45a", which is a hash, "e" is a digit.
_NUMBER = re.compile(
    r"((?:(?<==)-)?(?:(?<![0-9]\.)[0-9]+\.[0-9]+(?!\.?[0-9])|[0-9]+)"
    r"(?:e[-+][0-9]+|e[0-9]{1,2}(?![0-9a-z]))?)"
)


def printable(text: str) -> str:
    """Spell out the characters that a terminal would act on, or that XML forbids."""
    return text if text.isprintable() else CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def printable_lines(text: str) -> str:
    """Make exact data, such as a CSV file, safe for a terminal. Its line breaks stay."""
    return "\n".join(map(printable, re.split("\r?\n", text)))


def encodable(value: object) -> str:
    """Return `str(value)` with lone surrogates escaped, since UTF-8 cannot encode them."""
    return str(value).encode(errors="backslashreplace").decode()


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def shorten_name(name: str, width: int) -> str:
    """Cut out the middle: long names tend to share their start, and differ at their end."""
    head = (width - 1) // 3
    return name if len(name) <= width else f"{name[:head]}…{name[len(name) - width + head + 1 :]}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Iterable[str], most: int = 5) -> str:
    listed = list(names)
    more = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(map(repr, listed[:most])) + more


def describe(value: object) -> str:
    """Describe a caller's value in a few words, for an error message."""
    if getattr(value, "is_nested", None) is True:  # torch raises on its shape
        return "a nested tensor"
    shape = getattr(value, "shape", None)
    if isinstance(shape, Iterable):
        return f"{type(value).__name__} of shape {tuple(shape)}"
    if isinstance(value, int) and value.bit_length() > 256:
        return f"an integer of {value.bit_length()} bits"
    try:
        return shorten(repr(value), 60)
    except ValueError:  # Python refuses to spell a vast integer in it
        return f"a {type(value).__name__} that is too long to show"


def natural_key(name: str) -> list[str | int]:
    """Return a sort key that compares whole numbers in names as numbers: 7.4 precedes 7.10."""
    parts = re.split("([0-9]{1,100})", name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def decimal_key(name: str) -> tuple[list[str | float], str]:
    """Return a sort key that compares decimals in names as numbers: 3e-05, 0.001, 0.1."""
    parts: list[Any] = _NUMBER.split(name)
    parts[1::2] = map(float, parts[1::2])
    return parts, name


def no_such(noun: str, name: str, known: Iterable[str]) -> str:
    """Say that a name is unknown, and offer the nearest ones."""
    import difflib

    names = list(dict.fromkeys(known))
    near = difflib.get_close_matches(name, names, n=3, cutoff=0.5)
    if near:
        return f"no {noun} {name!r}; did you mean {' or '.join(map(repr, near))}?"
    listed = ", ".join(map(repr, names[:8])) + (", …" if len(names) > 8 else "")
    return f"no {noun} {name!r}" + (f"; there is {listed}" if names else "")


def file_name(text: str) -> str:
    """Escape text into one path component that is valid on every OS, and unique to the text."""
    name = _UNPORTABLE.sub(lambda match: f"%{ord(match[0]):02x}", text) or "%"
    if _DEVICE_NAME.match(name):
        name = f"%{ord(name[0]):02x}{name[1:]}"
    encoded = name.encode(errors="backslashreplace").replace(b"\\", b"%")  # a lone surrogate
    if len(encoded) > _LONGEST_NAME:
        return f"{encoded[: _LONGEST_NAME - 14].decode(errors='ignore')}%~{digest(text)}"
    return encoded.decode()


def folder_path(text: str) -> str:
    """Escape text into a relative path that keeps its slashes and cannot leave its folder."""
    return "/".join(file_name(part) for part in text.split("/"))


def safe_folder(run: str) -> str:
    """Return a run's name as a relative folder, escaped only if it would lead elsewhere.

    An object store can hold a run named "..", for example.
    """
    leaves = {"..", ""} & set(re.split(r"[/\\]", run)) or "\0" in run or run[1:2] == ":"
    return folder_path(run) if leaves else run


def digest(text: str) -> str:
    import hashlib

    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:12]


def html_block(markup: str) -> str:
    """Wrap markup for a notebook, which would otherwise typeset `$x$` as mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{markup}</div>'


def html_table(header: Iterable[object], rows: Iterable[Iterable[object]], caption: str) -> str:
    import html

    def line(element: str, cells: Iterable[object]) -> str:
        texts = (html.escape(printable(cell_text(cell))) for cell in cells)
        return f"<tr>{''.join(f'<{element}>{text}</{element}>' for text in texts)}</tr>"

    body = "".join(line("td", row) for row in rows)
    return html_block(f"<table>{line('th', header)}{body}</table><p>{html.escape(caption)}</p>")


def cell_text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e15 else f"{value:.6g}"
    return "" if value is None else str(value)


def free_name(name: str, taken: Container[str], prefix: str) -> str:
    """Return the name, with the prefix in front as often as it takes to be free."""
    while name in taken:
        name = prefix + name
    return name


_UNITS = (86400, "d", 3600, "h"), (3600, "h", 60, "m"), (60, "m", 1, "s")


def duration(seconds: float) -> str:
    for size, unit, smaller, smaller_unit in _UNITS:
        if seconds >= size:
            whole, rest = divmod(int(seconds), size)
            return f"{whole:,}{unit}" + (
                f"{rest // smaller:02}{smaller_unit}" if whole < 100 else ""
            )
    return f"{int(seconds)}s"
