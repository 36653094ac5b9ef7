"""Decides how bytes become text, in a way that gives the same bytes back."""

import codecs
import re
from dataclasses import dataclass

# Longest first: the UTF-32 mark starts with the UTF-16 one.
_BOMS = {
    "utf-32-le": codecs.BOM_UTF32_LE,
    "utf-32-be": codecs.BOM_UTF32_BE,
    "utf-8": codecs.BOM_UTF8,
    "utf-16-le": codecs.BOM_UTF16_LE,
    "utf-16-be": codecs.BOM_UTF16_BE,
}
_COOKIE = re.compile(
    rb"\A(?:[^\r\n]{0,200}(?:\r\n?|\n))??[ \t\f]*(?:#|//|/\*|--|;|%|<\?xml)[^\r\n]{0,200}?coding[:=][ \t\"']*([-\w.]+)"
)
# Their bytes mean something only after an earlier shift sequence, so a line cannot be read or spliced alone.
_UNSPLICEABLE = ("iso2022", "utf-7", "hz", "utf-16", "utf-32", "utf-8-sig", "unicode", "raw-", "idna", "punycode")
_CONTROL_BYTES = bytes(set(range(32)) - set(b"\a\b\t\n\v\f\r\x1b"))
_BINARY_MAGIC = (b"%PDF-", b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"PK\x03\x04", b"\x7fELF")
_SNIFF_BYTES = 8192
_STRAY = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Decoding:
    codec: str = "utf-8"
    bom: bool = False
    guessed: bool = False

    @property
    def mark(self) -> bytes:
        return _BOMS[self.codec] if self.bom else b""

    @property
    def wide(self) -> bool:
        """Whether a line feed takes more than one byte."""
        return self.codec.startswith(("utf-16", "utf-32"))

    @property
    def errors(self) -> str:
        return "surrogatepass" if self.wide else "surrogateescape"

    @property
    def notes(self) -> tuple[str, ...]:
        return (f"not UTF-8; read as {self.codec}, which is a guess",) if self.guessed else ()

    def decode(self, data: bytes) -> str:
        """Bytes that are not text become lone surrogates, which `encode` turns back."""
        try:
            return data.decode(self.codec, self.errors)
        except UnicodeDecodeError:  # cut off inside a wide character
            return data.decode(self.codec, "replace")

    def encode(self, text: str) -> bytes:
        return text.encode(self.codec, self.errors)


def printable(text: str) -> str:
    """Replaces each undecodable byte with U+FFFD, one for one, so that columns keep their meaning."""
    return text if text.isascii() else _STRAY.sub("\ufffd", text)


def detect_stream(head: bytes) -> Decoding:
    """Command output is UTF-8 whatever stray bytes it holds, unless it is plainly UTF-16 or UTF-32."""
    return _by_mark(head) or _unmarked_utf16(head) or Decoding()


def detect_file(data: bytes) -> Decoding | None:
    """The decoding of a file's bytes (or of its first lines), or None for a binary file."""
    if found := _by_mark(data) or _unmarked_utf16(data):
        return found
    if _is_binary(data[:_SNIFF_BYTES]):
        return None
    if found := _by_cookie(data):
        return found
    if data.isascii() or _is_mostly_utf8(data):
        return Decoding()
    return Decoding(_guess(data), guessed=True)


def _by_mark(data: bytes) -> Decoding | None:
    return next((Decoding(codec, bom=True) for codec, mark in _BOMS.items() if data.startswith(mark)), None)


def _unmarked_utf16(data: bytes) -> Decoding | None:
    head = data[:_SNIFF_BYTES]
    if len(head) < 8 or 0 not in head:
        return None
    for codec, letters, zeros in (("utf-16-le", head[::2], head[1::2]), ("utf-16-be", head[1::2], head[::2])):
        if zeros.count(0) > 0.7 * len(zeros) and _control_share(letters) < 0.05:
            return Decoding(codec, guessed=True)
    return None


def _control_share(data: bytes) -> float:
    return 1 - len(data.translate(None, _CONTROL_BYTES)) / len(data) if data else 0


def _is_binary(head: bytes) -> bool:
    # A real log may hold the odd NUL, so one alone does not decide.
    return head.startswith(_BINARY_MAGIC) or _control_share(head) > 0.05 or (0 in head and not _is_mostly_utf8(head))


def _by_cookie(data: bytes) -> Decoding | None:
    cookie = _COOKIE.match(data[:1000])
    if not cookie:
        return None
    try:
        codec = codecs.lookup(cookie[1].decode()).name
    except LookupError:
        return None
    return Decoding(codec) if _round_trips(data, codec) else None


def _round_trips(data: bytes, codec: str) -> bool:
    try:
        usable = not codec.startswith(_UNSPLICEABLE) and "a\r\n".encode(codec) == b"a\r\n"
        return usable and data.decode(codec).encode(codec) == data
    except (UnicodeError, LookupError):
        return False


def _is_mostly_utf8(data: bytes) -> bool:
    """Legacy text forms valid sequences only by chance, so a few stray bytes among many of them are damage."""
    valid = data.decode("utf-8", "ignore")
    stray = len(data) - len(valid.encode())
    return stray * 2 <= len(valid) - len(valid.encode("ascii", "ignore"))


def _guess(data: bytes) -> str:
    western = "cp1252" if _round_trips(data, "cp1252") else "iso8859-1"
    sample = b"\n".join([line[:2000] for line in data[:4_000_000].splitlines() if not line.isascii()][:300])
    runs = re.findall(rb"[\x80-\xff]+", sample)
    high = sum(map(len, runs))
    # Western text has lone accents among ASCII letters. The detector misreads it, and any short text.
    if high < 8 or high < 1.3 * len(runs):
        return western
    from charset_normalizer import from_bytes

    codecs_found = (codecs.lookup(match.encoding).name for match in from_bytes(sample))
    return next((codec for codec in codecs_found if _round_trips(data, codec)), western)
