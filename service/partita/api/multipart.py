"""A multipart form as a stream: the `file` field passes through, and other fields are options."""

from collections.abc import AsyncIterator

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from partita.errors import Invalid, TooLarge, Unreadable

FILE_FIELD = "file"
MAX_FIELDS = 1000
MAX_FIELD_BYTES = 2**20


class FormReader:
    """Starlette's form parser would leave the file in a nameless spool, from which it would have to be copied."""

    def __init__(self, content_type: str) -> None:
        self.media_type = ""
        self.filename: str | None = None
        self.fields: list[tuple[str, str]] = []
        self._boundary = parse_options_header(content_type)[1].get(b"boundary", b"")
        self._headers: dict[bytes, bytes] = {}
        self._header_name = self._header_value = b""
        self._name = ""
        self._chunks: list[bytes] = []
        self._text = bytearray()
        self._field_bytes = 0
        self._has_file = self._ended = False

    async def file_chunks(self, body: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        try:
            parser = MultipartParser(
                self._boundary,
                {
                    "on_header_field": self._on_header_name,
                    "on_header_value": self._on_header_value,
                    "on_header_end": self._on_header_end,
                    "on_headers_finished": self._on_part_start,
                    "on_part_data": self._on_data,
                    "on_part_end": self._on_part_end,
                    "on_end": self._on_end,
                },
            )
            async for data in body:
                parser.write(data)
                for chunk in self._chunks:
                    yield chunk
                self._chunks.clear()
        except FormParserError as error:
            raise Unreadable("invalid_form", f"The multipart form is malformed: {error}.") from None
        if not self._ended:
            raise Unreadable("invalid_form", "The multipart form ends before its closing boundary.")

    def _on_header_name(self, data: bytes, start: int, end: int) -> None:
        self._header_name += data[start:end]

    def _on_header_value(self, data: bytes, start: int, end: int) -> None:
        self._header_value += data[start:end]

    def _on_header_end(self) -> None:
        self._headers[self._header_name.lower()] = self._header_value
        self._header_name = self._header_value = b""

    def _on_part_start(self) -> None:
        headers, self._headers = self._headers, {}
        disposition = parse_options_header(headers.get(b"content-disposition"))[1]
        self._name = disposition.get(b"name", b"").decode(errors="replace")
        filename = disposition.get(b"filename", b"").decode(errors="replace")
        if self._name == FILE_FIELD and not self._has_file:
            self._has_file, self.filename = True, filename or None
            self.media_type = parse_options_header(headers.get(b"content-type"))[0].decode("latin-1")
        elif self._name == FILE_FIELD or filename:
            raise Invalid("invalid_form", f"Send one file, in the form field `{FILE_FIELD}` (curl: -F file=@PATH).")

    def _on_data(self, data: bytes, start: int, end: int) -> None:
        if self._name == FILE_FIELD:
            self._chunks.append(data[start:end])
            return
        self._field_bytes += end - start
        self._check_fields()
        self._text += data[start:end]

    def _on_part_end(self) -> None:
        if self._name != FILE_FIELD:
            self.fields.append((self._name, self._text.decode(errors="replace")))
            self._text.clear()
            self._check_fields()

    def _on_end(self) -> None:
        self._ended = True

    def _check_fields(self) -> None:
        if len(self.fields) > MAX_FIELDS or self._field_bytes > MAX_FIELD_BYTES:
            limit = f"{MAX_FIELDS} fields of {MAX_FIELD_BYTES} bytes in all"
            raise TooLarge("form_too_large", f"Beside `{FILE_FIELD}`, a form may have {limit}.")
