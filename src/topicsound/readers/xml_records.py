"""Streaming of the records of an XML file. No entity is expanded, and no other file is opened."""

from collections.abc import Iterator
from xml.etree.ElementTree import TreeBuilder
from xml.parsers import expat

from topicsound.errors import InputError
from topicsound.readers.table import Table, build_frame
from topicsound.readers.xml_schemas import SCHEMAS_BY_ROOT, Row

MAX_DEPTH = 100
XML_PREFIXES = ("<?xml", "<!DOCTYPE Pubmed", *(f"<{root}>" for root in SCHEMAS_BY_ROOT))
"""The starts of the files that `parse_xml` reads, or rejects by their root element."""
_CHUNK_CHARACTERS = 1 << 20


def parse_xml(text: str, file_name: str) -> Table:
    """Return a table with one row per record."""
    return Table(file_name, build_frame(file_name, _iterate_rows(text.lstrip(), file_name)))


def _iterate_rows(text: str, file_name: str) -> Iterator[Row]:
    """Convert each record's element, and clear it afterwards to bound the memory use."""
    parser = expat.ParserCreate()
    builder = TreeBuilder()
    pending_rows: list[Row] = []
    root = ""
    depth = 0
    record_count = 0
    has_values = False

    def build_error(cause: str) -> InputError:
        return InputError(f"{file_name}, record {record_count + 1}, line {parser.CurrentLineNumber}: {cause}")

    def build_schema_error() -> InputError:
        return InputError(
            f"{file_name} is XML with the root element <{root[:40]}>, but not PubMed, EndNote or NSF XML. "
            "Export the records as CSV, RIS or BibTeX."
        )

    def start_element(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth, root
        depth += 1
        root = root or tag
        if root not in SCHEMAS_BY_ROOT:
            raise build_schema_error()
        if depth > MAX_DEPTH:
            raise build_error(f"elements are nested over {MAX_DEPTH} levels deep. Export the file again.")
        builder.start(tag, attributes)

    def end_element(tag: str) -> None:
        nonlocal depth, record_count, has_values
        depth -= 1
        element = builder.end(tag)
        schema = SCHEMAS_BY_ROOT[root]
        if tag in schema.record_elements and depth <= schema.max_record_depth:
            pending_rows.append(schema.convert_record(element))
            has_values = has_values or any(pending_rows[-1].values())
            element.clear()
            record_count += 1
        elif depth == 0 and len(element) and not has_values:  # Other formats have root elements of the same name.
            raise build_schema_error()

    def reject_entity(*_: object) -> None:
        raise build_error("the XML declares an entity, which is not supported. Export the file again.")

    parser.buffer_text = True
    parser.StartElementHandler = start_element
    parser.EndElementHandler = end_element
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = reject_entity
    for start in range(0, len(text) + 1, _CHUNK_CHARACTERS):
        end = start + _CHUNK_CHARACTERS
        try:
            parser.Parse(text[start:end], end > len(text))
        except expat.ExpatError as error:
            cause = expat.ErrorString(error.code)
            raise build_error(f"the XML is malformed ({cause}). Export the file again if it is truncated.") from None
        yield from pending_rows
        pending_rows.clear()
