"""The shared libraries that an ELF or Mach-O file asks the loader for."""

import io
import os
import struct
from collections.abc import Iterator

from gatewright.model.findings import Finding, Location, Refusal

MAX_BYTES = 4 << 30

_ELF, _MACH_O, _UNIVERSAL = b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"
_PT_LOAD, _PT_DYNAMIC, _DT_NEEDED, _DT_STRTAB = 1, 2, 1, 5
# LC_LOAD_DYLIB, and its lazy, weak, re-exporting and upward forms.
_LOADS_DYLIB = (0xC, 0x20, 0x80000018, 0x8000001F, 0x80000023)


def is_native(data: bytes) -> bool:
    return data.startswith((_ELF, _MACH_O, _UNIVERSAL))


def libraries(data: bytes, shown: str) -> dict[str, list[str]]:
    """By binary: the file itself, or each one in a wheel. Raises Refusal if there is none."""
    import zipfile
    import zlib

    try:
        found = {name: list(dict.fromkeys(_needed(code))) for name, code in _binaries(data, shown)}
    except (struct.error, ValueError, LookupError, RuntimeError, zipfile.BadZipFile, zlib.error):
        message = "this binary is damaged or cut short"
        raise Refusal(
            Finding("input/malformed", message, Location(shown), "build it again")
        ) from None
    if not found:
        message = "this is not an ELF or Mach-O binary, nor a wheel that holds one"
        raise Refusal(Finding("input/malformed", message, Location(shown)))
    return found


def _binaries(data: bytes, shown: str) -> Iterator[tuple[str, bytes]]:
    import zipfile

    if is_native(data):
        yield shown, data
    elif data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as wheel:
            if sum(member.file_size for member in wheel.infolist()) > MAX_BYTES:
                message = f"this unpacks to more than {MAX_BYTES >> 30} GB"
                raise Refusal(Finding("input/too-large", message, Location(shown)))
            for member in wheel.infolist():
                with wheel.open(member) as file:
                    if is_native(magic := file.read(4)):
                        yield member.filename, magic + file.read()


def _needed(data: bytes) -> Iterator[str]:
    if data.startswith(_ELF):
        yield from _elf(data)
    elif data.startswith(_MACH_O):
        yield from _mach_o(data, 0)
    else:
        for index in range(struct.unpack_from(">I", data, 4)[0]):
            yield from _mach_o(data, struct.unpack_from(">I", data, 16 + 20 * index)[0])


def _text(data: bytes, start: int) -> str:
    return os.fsdecode(data[start : data.index(b"\0", start)])


def _elf(data: bytes) -> Iterator[str]:
    """Reads segments, as the loader does: a stripped file may have no sections."""
    order, wide = "<" if data[5] == 1 else ">", data[4] == 2
    header, segment, entry = (
        ("32xQ14xHH", "I4xQQ8xQ", "qQ") if wide else ("28xI10xHH", "III4xI", "iI")
    )
    table, step, count = struct.unpack_from(order + header, data)
    if not count:
        raise ValueError("an object file is not linked yet")
    segments = [struct.unpack_from(order + segment, data, table + step * n) for n in range(count)]
    if any(offset + size > len(data) for _, offset, _, size in segments):
        raise ValueError("a segment ends past the file")
    for offset, size in ((o, size) for kind, o, _, size in segments if kind == _PT_DYNAMIC):
        entries = list(struct.iter_unpack(order + entry, data[offset : offset + size]))
        address = dict(entries)[_DT_STRTAB]
        [strings] = [
            start + address - at
            for kind, start, at, length in segments
            if kind == _PT_LOAD and at <= address < at + length
        ]
        yield from (_text(data, strings + value) for tag, value in entries if tag == _DT_NEEDED)


def _mach_o(data: bytes, start: int) -> Iterator[str]:
    if not data.startswith(_MACH_O, start):
        raise ValueError("not a 64-bit Mach-O file")
    position = start + 32
    for _ in range(struct.unpack_from("<I", data, start + 16)[0]):
        command, size = struct.unpack_from("<II", data, position)
        if command in _LOADS_DYLIB:
            yield _text(data, position + struct.unpack_from("<I", data, position + 8)[0])
        position += max(size, 8)
