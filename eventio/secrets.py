"""Finding secrets in text and among settings, by a value's name and by its shape.

The more a name tells, the less the value's shape has to:

    the name is                             the value is hidden
    a password's: db_password, passphrase   whatever it is, unless it is None or the like
    a credential's: api_key, hub_token      unless it is a number or plain words
    a hint: key, token, auth                if it looks made by a machine: 9f8b6c1d22e4
    any other, or there is none             if it is as random as Zq8vN3kXw7Lp2RtY9mB4, or has a
                                            well-known form such as hf_...

A name speaks for what is nested under it too, as `api_keys` does for `api_keys/openai`.
"""

from __future__ import annotations

import enum
import functools
import itertools
import re
import urllib.parse

from eventio.model.metrics import words
from eventio.storage.credentials import without_credentials

HIDDEN = "[hidden]"


class NameSensitivity(enum.IntEnum):
    NOTHING = 0
    HINT = 1
    CREDENTIAL = 2
    PASSWORD = 3


_SERVICES = (
    "api|access|account|secret|private|o?auth|bearer|refresh|session|client|license|signing"
    "|bot|hub|hf|huggingface|wandb|openai|anthropic|comet|neptune|mlflow|github|gitlab|slack|aws"
)
_LOGINS = "db|user|admin|root|smtp|mail|ftp|proxy|ssh|(my ?|pg ?)?sql|pg|postgres|redis|mongo(db)?"
_NAMES = {
    NameSensitivity.PASSWORD: rf"pass ?(word|wd|phrase)s?|\b({_LOGINS}) (pass|pwd)",
    NameSensitivity.CREDENTIAL: (
        rf"(\b({_SERVICES}) ?(key|token)s?|secrets?|credentials?|authorization|connection string"
        r"|webhook|\bdsn)( id| url)?"
    ),
    NameSensitivity.HINT: (
        r"keys?|tokens?|\b(auth|pwd|pass|creds?|cookie|sig|signature|sas|pat|jwt|login|session ?id)"
    ),
}
# A quick way to the words of a long text that are worth asking `_sensitivity` about.
_MAY_BE_A_NAME = re.compile(
    r"(?:key|token|secret|pass|pwd|auth|cred|connection_string|webhook|dsn|cookie|jwt|login"
    r"|sessionid|_pat)[\w-]{0,30}(?![\w-])",
    re.IGNORECASE,
)
_LONGEST_NAME, _LONGEST_NESTED = 60, 4000  # characters
# What may stand between a name and its value, in JSON within JSON, Markdown, a table or a dump.
_ASSIGNS = (
    r"[ \t]{0,200}(?:=>|->|==|[:=|│┃]|[.-]{2,200}(?=[ \t])|\.{2,200})(?:\*\*)?|\t"
    r"|</t[dh]>\s{0,40}<td>"
)
_BETWEEN = re.compile(
    rf"""[\\"'*`\]]{{0,9}}(?:(?P<assigns>{_ASSIGNS})|,(?:\s{{0,40}}(?=\\*["']))?|(?=[ \t]))"""
    r"[ \t]{0,200}"
)
# However a name and a long key are laid out, nothing but signs and such words lie between them.
_KEY_NEARBY = re.compile(
    r"(?:\W|(?<![\w-])(?:value|default|str|string|is|b|td|code|SecretStr|Api-Key)(?![\w-])){1,120}?"
    r"(?P<key>\w[\w+/=-]{15,600})"
)
_NAME_AND_VALUE_ALONE = re.compile(r"(?:,[^\s,]+| (?=\S*\d)[^\W\d]\S{3,99})\r?$", re.MULTILINE)
_OPENS_A_PAIR = re.compile(r"""\(\\*["'][\w./-]+$""")  # as in ('password', 'hunter2')
_VALUE = re.compile(
    r"""(?P<quote>\\{0,7}["'`])(?P<quoted>[^\n]{1,2000}?)(?P=quote)"""
    r"""|(?:(?:bearer|basic|token) )?(?P<bare>[^\s"'`,;|)}\]\\│]{1,600})""",
    re.IGNORECASE,
)
# A password may hold any character, so it goes on until something else plainly begins.
_PASSWORD = re.compile(
    r"""[^\n]{1,200}?(?=\s*$|\r?\n|\\+[n"]|[,;"'`)}\]]+(?:\s|$)|</td>"""
    r"""|\s+(?:[|│┃]|--\w|[\w.*`-]+[:=]))"""
)
_ITEM = re.compile(r"""(?P<text>[^\s,:"'\\{\[(-][^\r\n,:"'\\]*)(?P<is_a_key>[\\"']*:)?""")
_NESTED = re.compile(
    r"[{\[(](?:[^{\[(}\])]+|[{\[(][^}\])]*[}\])]?)*"  # brackets, with one more pair inside
    r"|\r?\n(?P<indent>[ \t]+|- )[^\n]*(?:\n(?P=indent)[^\n]*)*"
)
_WORD = re.compile(r"[\w+/=.~-]{8,}")
_ARGUMENT_NAME = re.compile(r"[\w./+-]+")

_NO_VALUE = re.compile(
    r"(?i:|none|null|nil|true|false|str|required|\*+|\[hidden\]?|<[a-z_ -]+>)"
    r"|\$\{.*|\$[A-Z][A-Z_]+[0-9]?"
)
_NUMBER = re.compile(r"[-+]?[0-9][0-9_,.]*(e[-+]?[0-9]+)?%?", re.IGNORECASE)
_PLAIN_WORD = re.compile(r"[^\W\d_]{1,15}")
_PASSPHRASE = re.compile(r"[a-z]+(-[a-z]+)+")
_MORE_WORDS = re.compile(r" [a-z]+ [a-z]")
_SYLLABLES = re.compile(r"[A-Z]?(?=[a-z]*[aeiouy])[a-z]{3,}")
_LETTERS_AND_DIGITS = re.compile(r"[A-Za-z0-9]{8,}")
_TELLING_LENGTH, _RANDOM_LENGTH = 10, 20
_WELL_KNOWN = re.compile(
    r"\b(?:(?:hf|gh[pousr]|github_pat|wandb_v1|gsk|r8)_|(?:sk|xox[abp]|glpat)-)(?P<tail>[\w-]{20,})"
    r"|\b(?:A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|eyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]+)"
    r"|(?:(?<=hooks\.slack\.com/services/)|(?<=/api/webhooks/))[\w/-]{20,}"
    r"|(?<=/bot)[0-9]{6,}:[\w-]{30,}"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*(?:-----END [A-Z ]*-----)?"
)
# Where a password stands by its place alone: in a connection string, and in some commands.
_BY_PLACE = re.compile(
    r"""(?:(?<=;)(?i:pwd)="""
    r"""|\b(?:mysql\w*|mariadb)\b[^\n]{0,200}? -p["']?|\bsshpass -p ?["']?"""
    r"""|\b\w{1,40}:(?=[^\s@]{1,200}@(?:tcp|unix)\()"""
    r"""|\bcurl\b[^\n]{0,200}? (?:-u|--user) ["']?[^\s:]+:)([^\s;"']+)"""
)
_HEX = re.compile("[0-9a-f]+|[0-9A-F]+")
_LONG_WORD = re.compile(rf"[\w+/-]{{{_RANDOM_LENGTH},}}=*", re.ASCII)
_URL = re.compile(r"(?<![\w+.-])[a-z][\w+.-]{0,20}://[^\s\"'<>|]+", re.IGNORECASE)


@functools.lru_cache(1 << 12)
def _sensitivity(name: str) -> NameSensitivity:
    """Judge a name by its end. With more words after them, as in `api_key_prod`, it only hints."""
    text = words(name).rstrip("0123456789 ")
    for sensitivity, pattern in _NAMES.items():
        if re.search(f"({pattern})$", text):
            return sensitivity
    strong = f"({_NAMES[NameSensitivity.PASSWORD]}|{_NAMES[NameSensitivity.CREDENTIAL]}) "
    return NameSensitivity.HINT if re.search(strong, text) else NameSensitivity.NOTHING


def _is_secret(value: str, sensitivity: NameSensitivity) -> bool:
    if _NO_VALUE.fullmatch(value):
        return False
    if sensitivity is NameSensitivity.CREDENTIAL:
        return not (_NUMBER.fullmatch(value) or _is_plain(value)) and len(value) > 3
    return sensitivity is NameSensitivity.PASSWORD or (
        sensitivity is NameSensitivity.HINT and _is_machine_made(value)
    )


def _is_plain(value: str) -> bool:
    """Whether a value is only words, as `not set`, `OPENAI_API_KEY` and `auth.json` are."""
    if _PASSPHRASE.fullmatch(value):
        return False
    parts = re.findall(r"[^\W_]+", value)
    return all(_PLAIN_WORD.fullmatch(x) and _is_spelled(x) for x in parts)


def _is_spelled(letters: str) -> bool:
    return (
        letters[1:].islower()
        or letters.isupper()
        or _share_in_words(letters) > 0.6
        or len(letters) < 8
    )


def _is_machine_made(value: str) -> bool:
    """Whether a value has a stretch that is neither a number nor words, unlike `resnet50`."""
    for stretch in _LETTERS_AND_DIGITS.findall(value):
        changes = len(re.findall(r"[0-9]+|[^0-9]+", stretch))
        is_long = len(stretch) >= _RANDOM_LENGTH and not stretch.isdigit()
        is_jumbled = changes > 2 and (len(stretch) >= 12 or _HEX.fullmatch(stretch))
        if changes > 4 or ((is_jumbled or is_long) and _share_in_words(stretch) < 0.6):
            return True
        if changes == 1 and not stretch.isdigit() and not _is_spelled(stretch):
            return True
    return False


def _is_random(word: str) -> bool:
    """Whether a word is a key by its shape alone. A commit's hash has letters of one case only."""
    for stretch in re.findall(rf"[A-Za-z0-9]{{{_RANDOM_LENGTH},}}", word):
        is_mixed = all(re.search(x, stretch) for x in ("[A-Z]", "[a-z]", "[0-9]"))
        if is_mixed and len(set(stretch)) > 14 and _share_in_words(stretch) < 0.45:
            return True
    return False


def _share_in_words(stretch: str) -> float:
    return sum(map(len, _SYLLABLES.findall(stretch))) / len(stretch)


def _signs_a_url(name: str, value: str) -> bool:
    """Whether a parameter is a secret. In a URL a hint is enough, but not in `sort_key=date`."""
    sensitivity = _sensitivity(name)
    if sensitivity is NameSensitivity.HINT and name.endswith("key") and _is_plain(value):
        return False
    return sensitivity is NameSensitivity.PASSWORD or bool(
        sensitivity and not _NUMBER.fullmatch(value)
    )


class SecretHider:
    """Hides the `known` secrets and those that it finds. `hidden` has their names."""

    def __init__(self, known: list[str]) -> None:
        self._known, self._found = known, set[str]()
        self._of_settings: set[str] = set()
        self.hidden: dict[str, None] = {}

    def hide_if_secret(self, name: str, value: object) -> bool:
        """Return whether a hyperparameter is a secret. If so, it is hidden elsewhere too."""
        *parents, _ = levels = re.split(r"[./]", name)
        inherited = (min(_sensitivity(x), NameSensitivity.CREDENTIAL) for x in parents)
        sensitivity = max([_sensitivity(name), _sensitivity(levels[-1]), *inherited])
        is_secret = not isinstance(value, bool) and _is_secret(str(value), sensitivity)
        if is_secret:
            self._note(name, str(value))
            if len(str(value)) >= _TELLING_LENGTH:  # a shorter one may be any word
                self._of_settings.add(str(value))
        return is_secret

    def command(self, arguments: list[str]) -> list[str]:
        """Hide the secrets in a command's arguments, whose bounds say where each value ends."""
        kept, list_name = [], ""
        for before, argument in itertools.pairwise(["", *arguments]):
            name, assigns, value = argument.partition("=")
            # A name need not be an option, as in `--opts DB.PASSWORD hunter2`.
            is_value = _ARGUMENT_NAME.fullmatch(before) and not argument.startswith("--")
            if is_value and self.hide_if_secret(before.lstrip("-"), argument):
                argument, list_name = HIDDEN, before.lstrip("-")
            elif assigns and _ARGUMENT_NAME.fullmatch(name) and self.hide_if_secret(name, value):
                argument, list_name = f"{name}={HIDDEN}", ""
            elif list_name and not argument.startswith("-") and _is_machine_made(argument):
                argument = self._note(list_name, argument)  # a further key of the same option
            else:
                list_name = ""
            kept.append(argument)
        return list(map(self.text, kept))

    def text(self, text: str) -> str:
        text = _URL.sub(self._url, text)
        for secret in filter(text.__contains__, self._known):
            text = text.replace(secret, self._note("a storage option"))
        for secret in filter(text.__contains__, list(self._of_settings)):
            text = text.replace(secret, HIDDEN)
        text = _WELL_KNOWN.sub(self._well_known, text)
        text = _BY_PLACE.sub(lambda x: x[0].removesuffix(x[1]) + self._note("a password"), text)
        return _LONG_WORD.sub(self._long_word, self._named_values(text))

    def _note(self, name: str, secret: str = "") -> str:
        """Remember what was hidden, so that it is hidden under an innocent name too."""
        self.hidden[_LONG_WORD.sub(lambda x: HIDDEN if _is_random(x[0]) else x[0], name)] = None
        self._found.add(secret)
        return HIDDEN

    def _well_known(self, match: re.Match[str]) -> str:
        """A run may be named as a key begins, as `hf_bert_base_uncased_seed_1` is."""
        parts = re.split("[_-]", match["tail"] or "")
        is_many_short_parts = len(parts) > 3 and max(map(len, parts)) <= _TELLING_LENGTH
        if is_many_short_parts or sum(map(bool, map(_SYLLABLES.fullmatch, parts))) >= 2:
            return match[0]
        return self._note(f"a key that begins {match[0][:3]}")

    def _long_word(self, match: re.Match[str]) -> str:
        if match[0] in self._found:
            return HIDDEN
        return self._note("a random-looking word") if _is_random(match[0]) else match[0]

    def _url(self, match: re.Match[str]) -> str:
        """Drop a URL's login. Drop its query too if any part of that is a secret or a signature."""
        address, mark, query = match[0].partition("?")
        pairs = urllib.parse.parse_qsl(query[:_LONGEST_NESTED], max_num_fields=_LONGEST_NESTED)
        is_signed = any(_signs_a_url(*pair) for pair in pairs)
        clean = without_credentials(match[0])
        if not is_signed and "@" not in query:
            clean = without_credentials(address) + mark + query
        if "@" in address and not clean.startswith(address):  # its password may hold "@" and "/"
            clean = re.sub("(?<=://)[^?]*@", "", clean)
        if clean != match[0]:
            self._note("the login or signature of a URL")
        return clean

    def _named_values(self, text: str) -> str:
        spans, block_end = list[tuple[int, int]](), 0
        for end in _MAY_BE_A_NAME.finditer(text):
            before = text[max(end.end() - _LONGEST_NAME, 0) : end.end()]
            name = " ".join(re.split(r"[^\w./ -]", before)[-1].split(" ")[-2:])
            if not _sensitivity(name) or text.startswith(f"={HIDDEN}", end.end()):
                continue
            found = _key_near(name, text, end.end())
            if between := _BETWEEN.match(text, end.end()):
                at, block = between.end(), None
                if between["assigns"] and at >= block_end:
                    block = _NESTED.match(text, at, at + _LONGEST_NESTED)
                block_end = block.end() if block else block_end
                is_pair = bool(_OPENS_A_PAIR.search(before))
                found += (
                    _secrets_in(name, block) if block else _secret_after(name, between, is_pair)
                )
            for start, stop in found:
                self._note(name.rpartition(" ")[2], text[start:stop])
                spans.append((start, stop))
        pieces, done = list[str](), 0
        for start, stop in sorted(spans):
            if start >= done:
                pieces += text[done:start], HIDDEN
            done = max(done, stop)
        return "".join([*pieces, text[done:]])


def _secrets_in(name: str, block: re.Match[str]) -> list[tuple[int, int]]:
    """Return where the secrets are in a list or a block that has a telling name."""
    if _sensitivity(name) is NameSensitivity.PASSWORD:
        items = _ITEM.finditer(block.string, *block.span())
        return [x.span() for x in items if not (x["is_a_key"] or _NO_VALUE.fullmatch(x["text"]))]
    return [x.span() for x in _WORD.finditer(block.string, *block.span()) if _is_machine_made(x[0])]


def _key_near(name: str, text: str, end: int) -> list[tuple[int, int]]:
    """Return where a long key is that follows a credential's name, as in a tree or in HTML."""
    near = _sensitivity(name) >= NameSensitivity.CREDENTIAL and _KEY_NEARBY.match(text, end)
    return [near.span("key")] if near and _is_machine_made(near["key"].partition("=")[0]) else []


def _secret_after(name: str, between: re.Match[str], is_pair: bool) -> list[tuple[int, int]]:
    """Return where the value after a name is, if it is a secret."""
    last_word, at, sensitivity = name.rpartition(" ")[2], between.end(), _sensitivity(name)
    is_aligned = len(between[0]) > 1 and between[0].isspace()
    if not (value := _VALUE.match(between.string, at)) or "==" in between[0]:
        return []
    # As in a line of a CSV or a .netrc: nothing follows the value, so this is no sentence.
    is_whole_line = _NAME_AND_VALUE_ALONE.match(between.string, between.start())
    is_listed = is_whole_line and sensitivity is NameSensitivity.PASSWORD
    is_assigned = between["assigns"] or is_aligned or is_pair or is_listed
    is_assigned = is_assigned or last_word.startswith("--")
    is_first_word = _PASSPHRASE.fullmatch(value[0]) and _MORE_WORDS.match(value.string, value.end())
    if not is_assigned or (is_first_word and sensitivity is NameSensitivity.CREDENTIAL):
        # It may be a sentence: "the password is too short".
        sensitivity = min(sensitivity, NameSensitivity.HINT)
    group = "quoted" if value["quoted"] else "bare"
    is_secret = _is_secret(value[group], sensitivity) and not value[group].startswith("--")
    if is_secret and group == "bare" and sensitivity is NameSensitivity.PASSWORD:
        return [(_PASSWORD.match(between.string, at) or value).span()]
    return [value.span(group)] if is_secret else []
