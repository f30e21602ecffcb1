"""A file's bytes in, sheets out. The content says which format it is, since names are often wrong or absent."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import webencodings
from marshmallow import ValidationError

from schemas import table_limits
from schemas.problems import invalid
from schemas.tables.formats.delimited import glimpse_delimited, read_delimited
from schemas.tables.formats.grid import Row
from schemas.tables.formats.records import glimpse_records, is_json, read_records
from schemas.tables.formats.workbook import glimpse_workbook, open_workbooks, read_workbook
from schemas.tables.sheet import Sheet, Wanted

_GZIP, _ZIP, _XLS = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_WORKBOOK_PARTS = {"[Content_Types].xml", "xl/workbook.xml", "content.xml"}
_FORMATS = "Save it as CSV, TSV, JSON or a workbook, gzipped or not."


class Upload(NamedTuple):
    name: str
    data: bytes


class Files:
    """Reads the files of one upload, which share one allowance of bytes once unpacked."""

    def __init__(self, encoding: str) -> None:
        self.encoding = encoding
        self.room = table_limits.UNPACKED_BYTES

    def read(self, uploads: Sequence[Upload], wanted: Wanted) -> list[Sheet]:
        files = [self._unpacked(Upload(upload.name or wanted.part, upload.data), wanted.part) for upload in uploads]
        books = open_workbooks([data for _, data in files if data.startswith((_ZIP, _XLS))])
        sheets = []
        for name, data in files:
            if data.startswith((_ZIP, _XLS)):
                sheets += read_workbook(name, next(books), wanted)
                continue
            text, encoding = self._decoded(name, data, wanted.part)
            sheets.append((read_records if is_json(name, text) else read_delimited)(name, text, wanted))
            sheets[-1].encoding = encoding
        return sheets

    def glimpse(self, upload: Upload) -> Iterator[Row]:
        """The rows as they stand, header and all, with no columns in mind."""
        name, data = self._unpacked(upload, "events")
        if data.startswith((_ZIP, _XLS)):
            return glimpse_workbook(name, next(open_workbooks([data])))
        text, _ = self._decoded(name, data, "events")
        return glimpse_records(name, text) if is_json(name, text) else glimpse_delimited(text)

    def _unpacked(self, upload: Upload, part: str) -> Upload:
        name, data = upload
        try:
            if data.startswith(_GZIP):
                name = name[:-3] if name.lower().endswith(".gz") else name
                data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(max(self.room, 0) + 1)
            members = zipfile.ZipFile(io.BytesIO(data)).infolist() if data.startswith(_ZIP) else []
        except (OSError, EOFError, zlib.error, zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            raise invalid((part,), f"{upload.name} is cut off or damaged ({error}). Save or copy it again.") from None
        if members and _WORKBOOK_PARTS.isdisjoint(member.filename for member in members):
            raise invalid((part,), f"{name} is a zip archive. Unzip it, and send the tables in it.")
        self.room -= sum(member.file_size for member in members) or len(data)
        if self.room < 0 and upload.data.startswith((_GZIP, _ZIP)):
            raise invalid(
                (part,),
                f"With {upload.name} unpacked, the files are over the limit of {table_limits.UNPACKED_BYTES >> 20} MB. "
                "Send them in parts.",
            )
        return Upload(name, data)

    def _decoded(self, name: str, data: bytes, part: str) -> tuple[str, str]:
        try:
            text, codec = webencodings.decode(data, self.encoding, errors="strict")
        except UnicodeError as error:
            raise self._not_text(name, data, getattr(error, "start", 0), part) from None
        # Each of several files that were joined may have brought its own byte-order mark.
        return text.replace("\ufeff", ""), codec.name

    def _not_text(self, name: str, data: bytes, start: int, part: str) -> ValidationError:
        if b"\0" in data[:1000]:
            return invalid((part,), f"{name} is not {self.encoding} text, nor a format that is read here. {_FORMATS}")
        line = data.count(b"\n", 0, start) + 1
        return invalid(
            (part,),
            f"{name}, line {line}: this is not {self.encoding} text. Save it as CSV in UTF-8, or give its encoding in "
            '`table.encoding` (Excel\'s plain CSV is "windows-1252" in western Europe and the Americas).',
        )
