"""What an XMP packet says of a picture. One that cannot be parsed says nothing."""

from dataclasses import dataclass
from xml.etree import ElementTree

from cbir.images import dates

_DESCRIPTION = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}Description"
_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}RDF"
_ORIGINAL = "{http://ns.adobe.com/exif/1.0/}DateTimeOriginal"
_CREATED = "{http://ns.adobe.com/photoshop/1.0/}DateCreated"
_DIGITISED = "{http://ns.adobe.com/xap/1.0/}CreateDate"
_ORIENTATION = "{http://ns.adobe.com/tiff/1.0/}Orientation"


@dataclass(frozen=True)
class Xmp:
    taken: str | None = None
    digitised: str | None = None
    orientation: int | None = None


def parse(packet: bytes | str) -> Xmp:
    try:
        root = ElementTree.fromstring(packet)
    except (ElementTree.ParseError, ValueError, LookupError):
        return Xmp()
    # A property is an attribute or a child. Nested descriptions are of other things.
    values: dict[str, str] = {}
    for description in (x for rdf in root.iter(_RDF) for x in rdf.findall(_DESCRIPTION)):
        values |= description.attrib | {x.tag: (x.text or "").strip() for x in description}
    orientation = values.get(_ORIENTATION, "")
    return Xmp(
        dates.in_text(values.get(_ORIGINAL)) or dates.in_text(values.get(_CREATED)),
        dates.in_text(values.get(_DIGITISED)),
        int(orientation) if orientation in tuple("12345678") else None,
    )
