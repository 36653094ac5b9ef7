"""Decides how bytes become text, in a way that gives the same bytes back."""

import codecs
import re
from dataclasses import dataclass

from skimfold.core.errors import UsageError
from skimfold.core.wording import shorten

# Longest first: the UTF-32 mark starts with the UTF-16 one.
_BOMS = {
    "utf-32-le": codecs.BOM_UTF32_LE,
    "utf-32-be": codecs.BOM_UTF32_BE,
    "utf-8": codecs.BOM_UTF8,
    "utf-16-le": codecs.BOM_UTF16_LE,
    "utf-16-be": codecs.BOM_UTF16_BE,
}
# In these, what a byte means depends on an earlier escape, so a line cannot be read or replaced alone.
_STATEFUL = re.compile(r"iso2022.*|utf-7|hz|utf-16|utf-32|utf-8-sig|.*escape|idna|punycode")
_CONTROL_BYTES = bytes(set(range(32)) - set(b"\a\b\t\n\v\f\r\x1b"))
_BINARY_MAGIC = (b"%PDF-", b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"PK\x03\x04", b"\x7fELF")
SNIFF_BYTES = 8192
_MAX_CONTROL_SHARE = 0.05  # text has almost none, and random bytes have 9%
DECLARATION_BYTES = 2048
_WEB_PAGES = "html vue svelte php shtml asp aspx cshtml erb ejs hbs j2 jinja twig jsp"
# The languages or extensions (none for any file), and how they declare an encoding. The first that matches counts.
_DECLARATIONS = (
    ("", r"""<\?xml\s[^>]*?encoding\s*=\s*["']([\w.-]+)"""),
    ("python pyx pxd ruby", r"(?:[ \t]*(?:#.*)?\n)??[ \t\f]*#.*?coding[ \t]*[:=][ \t]*([\w.-]+)"),
    ("erl hrl", r"(?:.*\n)??%.*?coding[ \t]*[:=][ \t]*([\w.-]+)"),
    ("css scss sass", r"""@charset\s+["']([\w.-]+)"""),
    ("jsp jspf tag", r"""(?s).*?\bpageEncoding\s*=\s*["']([\w.-]+)"""),
    (_WEB_PAGES, r"""(?is)(?:<!--.*?-->|(?!<meta\s[^>]*charset).)*+<meta\s[^>]*?charset\s*=\s*["']?([\w.-]+)"""),
    ("po pot", r'(?s).*?"Content-Type:[^"]*charset=([\w.-]+)'),
    ("tex ltx sty cls", r"(?ms).*?^\\usepackage\[(?!utf8x|ansinew)([\w-]+)\]\{inputenc\}"),
    ("", r"(?:.*\n)??.*?-\*-.*?\bcoding:[ \t]*([\w.-]+).*-\*-"),  # Emacs
    ("", r"(?:.*\n){0,4}?.*?\bvim?:.*?\b(?:fileencoding|fenc)=([\w.-]+)"),
)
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
        guess = f"not UTF-8; read as {self.codec}, which is a guess that skim_open's encoding overrules"
        return (guess,) if self.guessed else ()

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
    """Command output is UTF-8 whatever stray bytes it holds, unless it starts with a byte order mark."""
    return next((Decoding(codec, bom=True) for codec, mark in _BOMS.items() if head.startswith(mark)), Decoding())


def detect_file(data: bytes) -> Decoding | None:
    """The decoding of a file's bytes (or of its first lines), or None if they are not text."""
    if is_binary(data):
        return None
    if (plain := detect_stream(data)).bom or _can_read(data, "utf-8"):
        return plain
    codec = declared_codec(data[:DECLARATION_BYTES].decode("latin-1"))
    if not codec or not _can_read(data, codec):
        import chardet

        guess = chardet.detect(data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(data))
        codec = codecs.lookup(guess["encoding"] or "utf-8").name
    return None if _STATEFUL.fullmatch(codec) else Decoding(codec, guessed=codec != "utf-8")


def declared_codec(head: str, file_type: str | None = None) -> str | None:
    """The encoding that the start of a file declares, in the way of its language or extension if that is given.

    One that cannot be written here counts as ASCII, which is the part of it that is safe.
    """
    for file_types, pattern in _DECLARATIONS:
        applies = file_type is None or not file_types or file_type in file_types.split()
        if applies and (found := re.match(pattern, head[:DECLARATION_BYTES].replace("\r\n", "\n").replace("\r", "\n"))):
            name = re.sub(r"-(?:unix|dos|mac)$", "", found[1].lower())  # Emacs adds the line ending
            if name in ("binary", "ascii-8bit", "charset"):  # any bytes, in Ruby; gettext's placeholder
                return None
            try:
                codec = _codec_named(name)
            except (LookupError, ValueError):
                return "ascii"
            if Decoding(codec).wide:  # it could not have been read here if it were true
                return None
            if file_types == _WEB_PAGES and codec in ("ascii", "iso8859-1"):  # as browsers take these
                return "cp1252"
            return "ascii" if _STATEFUL.fullmatch(codec) else codec
    return None


def file_text(data: bytes) -> str:
    """The text of a small file that is only read, in whatever encoding it was saved."""
    decoding = detect_file(data) or Decoding()
    return decoding.decode(data[len(decoding.mark) :])


def named_decoding(name: str, data: bytes) -> Decoding:
    """The decoding that a caller asked for. Raises `UsageError` if it is unknown or cannot read `data`."""
    try:
        codec = _codec_named(name)
    except (LookupError, ValueError):
        raise UsageError(f"Unknown encoding {shorten(name)!r}. Try utf-8, cp1252, cp1251, shift_jis or gbk.") from None
    if (marked := detect_stream(data)).bom and marked.codec.startswith(codec):
        return marked
    decoding = Decoding(f"{codec}-le" if codec in ("utf-16", "utf-32") else codec)
    if _STATEFUL.fullmatch(decoding.codec):
        raise UsageError(f"{codec} cannot be read a line at a time. Convert the file to UTF-8 first.")
    try:
        codecs.getincrementaldecoder(decoding.codec)(decoding.errors).decode(data)
    except UnicodeError:
        raise UsageError(f"The text is not valid {codec}. Try another encoding.") from None
    return decoding


def is_binary(data: bytes) -> bool:
    head = data[:SNIFF_BYTES]
    if detect_stream(head).bom:
        return False
    controls = len(head) - len(head.translate(None, _CONTROL_BYTES))
    # A real log may hold the odd NUL, so that decides only beside bytes that are not UTF-8.
    stray_nul = 0 in head and not _can_read(whole_characters(head), "utf-8")
    return head.startswith(_BINARY_MAGIC) or controls > _MAX_CONTROL_SHARE * len(head) or stray_nul


def whole_characters(head: bytes) -> bytes:
    """The start of a file without a last character that may be cut in two, which would mislead detection."""
    return head[: head.rfind(b"\n") + 1] or head.rstrip(bytes(range(128, 256)))


def _codec_named(name: str) -> str:
    "".encode(name)  # refuses codecs such as base64, which `lookup` knows too
    return codecs.lookup(name).name.removesuffix("-sig")


def _can_read(data: bytes, codec: str) -> bool:
    try:
        return data.isascii() or bool(data.decode(codec))
    except UnicodeError:
        return False
