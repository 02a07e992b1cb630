"""The protocol's XML: the question that goes out and the answers that come back."""

from collections.abc import Mapping
from xml.etree.ElementTree import Element
from xml.sax.saxutils import escape

from defusedxml.ElementTree import ParseError, fromstring

from pairgauge.text import NOT_XML

SCHEMAS = "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas/"
HTML_QUESTION = f"{SCHEMAS}2011-11-11/HTMLQuestion.xsd"
EXTERNAL_QUESTION = f"{SCHEMAS}2006-07-14/ExternalQuestion.xsd"
QUESTION_FORM = f"{SCHEMAS}2005-10-01/QuestionForm.xsd"
ANSWERS = f"{SCHEMAS}2005-10-01/QuestionFormAnswers.xsd"
MAX_QUESTION_BYTES = 65_535


def parse_xml(document: str) -> Element:
    """Raises ValueError for broken XML, and for entities and DTDs."""
    try:
        root: Element = fromstring(document, forbid_dtd=True)
    except ParseError as error:
        raise ValueError(f"The XML cannot be read: {error}.") from None
    return root


def write_question(html: str) -> str:
    return (
        f'<HTMLQuestion xmlns="{HTML_QUESTION}"><HTMLContent><![CDATA[{html}]]></HTMLContent>'
        "<FrameHeight>0</FrameHeight></HTMLQuestion>"
    )


def question_html(question: str) -> str:
    """The page in an HTMLQuestion, and nothing for other kinds of question."""
    return parse_xml(question).findtext(f"{{{HTML_QUESTION}}}HTMLContent", "")


def write_answers(fields: Mapping[str, str]) -> str:
    answers = "".join(
        f"<Answer><QuestionIdentifier>{escape(name)}</QuestionIdentifier>"
        f"<FreeText>{escape(value)}</FreeText></Answer>"
        for name, value in fields.items()
    )
    document = f'<QuestionFormAnswers xmlns="{ANSWERS}">{answers}</QuestionFormAnswers>'
    in_ascii = NOT_XML.sub("", document).encode("ascii", "xmlcharrefreplace").decode()
    return f'<?xml version="1.0" encoding="ASCII"?>{in_ascii}'


def read_answers(document: str) -> dict[str, str]:
    if not document.strip():
        raise ValueError("The submission is empty.")
    fields = {}
    for answer in parse_xml(document):
        if _name(answer) == "Answer":  # A path with any namespace would take three times as long.
            parts = {_name(part): part.text or "" for part in reversed(answer)}
            fields[parts.get("QuestionIdentifier", "")] = parts.get("FreeText", "")
    return fields


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]
