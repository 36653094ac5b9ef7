"""Prints src/skimfold/references/rust-members.txt. Its argument is the `library` folder of Rust's source."""

import re
import sys
import textwrap
from pathlib import Path

# The types and traits that most programs use.
_FILES = """
core/src/option.rs core/src/result.rs core/src/cell.rs core/src/cmp.rs core/src/clone.rs core/src/borrow.rs
core/src/time.rs core/src/error.rs core/src/any.rs core/src/pin.rs core/src/convert/mod.rs core/src/char/methods.rs
core/src/str/mod.rs core/src/str/iter.rs core/src/slice/mod.rs core/src/slice/ascii.rs core/src/array/mod.rs
core/src/fmt/mod.rs core/src/fmt/builders.rs core/src/hash/mod.rs core/src/iter/traits/*.rs
core/src/iter/adapters/peekable.rs core/src/num/*int_macros.rs core/src/num/f64.rs core/src/ops/*.rs
core/src/ptr/mut_ptr.rs core/src/ptr/non_null.rs core/src/sync/atomic.rs core/src/net/*_addr.rs core/src/macros/mod.rs
alloc/src/vec/mod.rs alloc/src/string.rs alloc/src/str.rs alloc/src/slice.rs alloc/src/borrow.rs alloc/src/rc.rs
alloc/src/macros.rs alloc/src/collections/*/mod.rs alloc/src/collections/btree/map.rs std/src/collections/hash/[ms]*.rs
std/src/io/mod.rs std/src/io/error.rs std/src/io/cursor.rs std/src/path.rs std/src/fs.rs std/src/process.rs
std/src/time.rs std/src/ffi/os_str.rs std/src/num/f64.rs std/src/sync/poison/*.rs std/src/sync/mpsc.rs std/src/macros.rs
"""
_METHOD = re.compile(r"(?m)^( +(?:pub )?)(?:const )?(?:unsafe )?fn (\w+)[^(]*\(\s*(?:&(?:'\w+ )?)?(?:mut )?self\b(.*)")
_MACRO = re.compile(r"(?s)#\[macro_export\].*?macro_rules! (\w+)")


def members(source: str) -> set[str]:
    """Each stable method with its number of arguments, as `get/1`, and each macro, as `write!`."""
    code = re.sub(r"(?m)^\s*//.*\n", "", source)
    code = re.sub(r"(?<=[(,])\n\s+(?=[\w&)])", " ", code)  # a signature on one line
    found = {f"{name}!" for name in _MACRO.findall(code)}
    for method in _METHOD.finditer(code):
        before = re.split(r"[;}]\n", code[max(0, method.start() - 1500) : method.start()])[-1]
        if "#[stable" in before:
            found.add(f"{method[2]}/{len(re.findall(r', (?:mut )?[a-z_0-9]+: ', method[3].partition(' -> ')[0]))}")
    return found


if __name__ == "__main__":
    paths = [path for pattern in _FILES.split() for path in Path(sys.argv[1]).glob(pattern)]
    print(textwrap.fill(" ".join(sorted(set().union(*(members(path.read_text("utf-8")) for path in paths)))), 120))
