"""XMP sidecars, which carry keywords in `dc:subject`."""

from xml.dom import minidom
from xml.parsers.expat import ExpatError

from cbir.text import printable

_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_DC = "http://purl.org/dc/elements/1.1/"
_EMPTY = f"""<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="{_RDF}">
  <rdf:Description rdf:about="" xmlns:dc="{_DC}">
   <dc:subject><rdf:Bag/></dc:subject>
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>
<?xpacket end="w"?>
""".encode()


def with_keyword(keyword: str, earlier: bytes = _EMPTY) -> bytes | None:
    """Everything else in an earlier sidecar stays. None if that has no list of keywords."""
    try:
        packet = minidom.parseString(earlier)
        subject = packet.getElementsByTagNameNS(_DC, "subject")[0]
        bag = subject.getElementsByTagNameNS(_RDF, "Bag")[0]
    except (ExpatError, IndexError):
        return None
    items, text = bag.getElementsByTagNameNS(_RDF, "li"), printable(keyword)
    if any(getattr(item.firstChild, "data", None) == text for item in items):
        return earlier
    item = packet.createElementNS(_RDF, bag.tagName.replace("Bag", "li"))
    bag.appendChild(item).appendChild(packet.createTextNode(text))
    return "\n".join(node.toxml() for node in packet.childNodes).encode()
