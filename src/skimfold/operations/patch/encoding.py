"""Decides which encoding new text is written in, and refuses it if the file's readers would take it for other text."""

from collections.abc import Sequence

from skimfold.core.decoding import DECLARATION_BYTES, Decoding, declared_codec, detect_file, printable
from skimfold.core.errors import PatchError
from skimfold.operations.patch.draft import UNTOUCHED, Draft
from skimfold.operations.patch.drift import DriftError
from skimfold.readers.code.languages import language_for


class Encoding:
    def __init__(self, drafts: Sequence[Draft], data: bytes, new_head: str) -> None:
        """`data` is the file's present content, and `new_head` the start of its patched text."""
        self._drafts, self._data, self._added = drafts, data, _added_letters(drafts)
        read = drafts[0].read
        self._title, self._shown = read.title, read.text.decoding
        language = language_for(read.file_name, new_head.partition("\n")[0])
        file_type = language.name if language else read.file_name.rpartition(".")[2].lower()
        self._was_declared = self._declared = None
        if not (self._shown.bom or self._shown.wide):  # a mark overrules a declaration
            self._was_declared = declared_codec(data[:DECLARATION_BYTES].decode("latin-1"), file_type)
            self._declared = declared_codec(new_head, file_type) or (self._was_declared and "utf-8")

    def for_new_text(self) -> Decoding:
        decoding, declared, title = self._settled(), self._declared, self._title
        # A character that the file holds is written as the same bytes again, so it is right even if the guess is not.
        is_guess = decoding.guessed and decoding.codec != declared
        if is_guess and (unheld := self._added.difference(*(draft.editor.chars for draft in self._drafts))):
            raise PatchError(
                f"{title} was read as {decoding.codec}, which is a guess, so {min(unheld)!r} might be written as the "
                f"wrong bytes. {UNTOUCHED} Give skim_open the file's encoding, and patch with that handle."
            )
        for letter in sorted(self._added):
            if not (written := letter.encode(decoding.codec, "ignore")):
                raise PatchError(
                    f"{title} is in {decoding.codec}, which cannot hold {letter!r}. {UNTOUCHED} "
                    "Write it as an escape, or convert the file to UTF-8 first."
                )
            if declared and letter.encode(declared, "ignore") != written:
                raise PatchError(
                    f"{title} declares {declared} but is in {decoding.codec}, so {letter!r} would be misread. "
                    f"{UNTOUCHED} Write it as an escape, or correct the declaration in the same patch."
                )
        return decoding

    def check_declaration(self, new_data: bytes, decoding: Decoding) -> None:
        """A patch that changes or removes the declaration does not convert the rest of the file."""
        if not self._declared or self._declared == self._was_declared:
            return
        text = Decoding(self._declared).decode(new_data)
        corrects_guess = decoding.guessed and decoding.codec != self._was_declared and printable(text) == text
        if text != decoding.decode(new_data) and not corrects_guess:
            raise PatchError(
                f"{self._title} is in {decoding.codec}, and after this change to its declaration it would be misread "
                f"as {self._declared}. {UNTOUCHED} Convert the file first, with a command such as iconv."
            )

    def _settled(self) -> Decoding:
        """What was shown holds, though a guess might differ by now. But text that was all ASCII fits any encoding."""
        shown, declared = self._shown, self._declared
        draft = next((draft for draft in self._drafts if draft.editor.chars.isascii()), None)
        if not draft or shown.wide:
            return shown
        if self._data.isascii():
            if self._added and declared and shown == Decoding():
                return Decoding(declared, guessed=declared != "utf-8")  # as it will be read from now on
            return shown
        present = detect_file(self._data) or shown  # a patch through another handle has chosen one
        if present.codec == self._was_declared and shown == Decoding():
            return present
        if self._added and (present.codec == "utf-8") != (shown.codec == "utf-8"):
            raise DriftError(draft, f"{self._title} is no longer in {shown.codec}.")
        return shown


def _added_letters(drafts: Sequence[Draft]) -> set[str]:
    return {
        char
        for draft in drafts
        for change in draft.changes
        if not change.new.isascii()
        for char in set(change.new).difference(draft.editor.chars[change.start : change.stop])
        if not char.isascii()
    }
