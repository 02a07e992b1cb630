from pathlib import Path

import pandas as pd
import pytest

from pairgauge import InputError, read_items
from pairgauge.inputs import items as reading
from pairgauge.items import Item


def read(content, name="items.csv"):
    Path(name).write_text(content, encoding="utf-8")
    return read_items(name)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("i.csv", "id,label\n007,Bond\nNA,x; y\n1e3,\n"),
        ("i.csv", 'Name of study;2026\n\nItem ID; Name ;notes\n007;Bond\nNA;"x; y";?\n1e3\n'),
        ("i.txt", "id\tlabel\n007\tBond\nNA\tx; y\n1e3\t\n"),
        ("i.jsonl", '{"id":"007","label":"Bond"}\n{"label":"x; y","id":"NA"}\n{"id":1e3}\n'),
        ("i.json", '[{"id":"007","label":"Bond"}, {"label":"x; y","id":"NA"}, "1e3"]'),
    ],
)
def test_tables_keep_ids_as_typed(name, content):
    assert read(content, name) == [Item("007", "Bond"), Item("NA", "x; y"), Item("1e3")]


def test_whole_numbers_in_a_workbook_have_no_decimals():
    pd.DataFrame({"ID": [1, 2, "007"], "Text": list("xyz")}).to_excel("i.xlsx", index=False)
    assert [item.id for item in read_items("i.xlsx")] == ["1", "2", "007"]


@pytest.mark.parametrize(("ids", "encoding"), [("½≥°√÷", "utf-8"), ("äøåèéüßö", "cp1252")])
def test_ids_that_look_like_no_language_are_decoded_rightly(ids, encoding):
    Path("list.txt").write_bytes("\n".join(ids).encode(encoding))
    assert [item.id for item in read_items("list.txt")] == list(ids)


def test_a_markdown_fence_is_not_an_item_and_code_in_a_cell_is_kept():
    assert [item.id for item in read("```csv\nid\nx\ny\nz\n```\n")] == ["x", "y", "z"]
    code = "Run:\n```sh\nls\n```\nand see."
    assert read(f'id,text\nx,"{code}"\ny,\nz,\n')[0].text == code


def test_items_are_found_on_any_sheet_unless_it_is_unclear_which():
    def read_sheets(header):
        with pd.ExcelWriter("i.xlsx") as book:
            for name, cells in ("about", ["Pilot", "May", "Draft"]), ("data", [header, *"xyz"]):
                pd.Series(cells).to_excel(book, sheet_name=name, header=False, index=False)
        return [item.id for item in read_items("i.xlsx")]

    assert read_sheets("id") == read_sheets("Name") == ["x", "y", "z"]
    with pytest.raises(InputError, match="which of the sheets 'about', 'data'"):
        read_sheets("w")


def test_a_plain_list_is_one_item_a_line():
    assert read("Smith, J\n\nsound\n#010300\nhttps://example.org/a.png\n", "list.txt") == [
        Item("Smith, J"),
        Item("sound"),
        Item("#010300", color="#010300"),
        Item("https://example.org/a.png", image="https://example.org/a.png"),
    ]
    assert [item.id for item in read("ice cream\nname\nsound\n")] == ["ice cream", "name", "sound"]
    assert [item.id for item in read("Name\nx\ny\nz\n")] == ["x", "y", "z"]


def test_a_folder_of_media_is_read_in_natural_order(tmp_path):
    Path("media").mkdir()
    for name in ("10.PNG", "2.jpg", "tone.wav", "tone.mp4", ".hidden.png", "notes.txt"):
        Path("media", name).write_bytes(b"content")
    items = read_items("media")
    assert [item.id for item in items] == ["2", "10", "tone.mp4", "tone.wav"]
    assert items[3].local_media == {"audio": str(tmp_path / "media/tone.wav")}
    Path("media/scan.tiff").write_bytes(b"content")
    with pytest.raises(InputError, match=r"Convert or remove media/scan\.tiff"):
        read_items("media")


def test_colours_become_hex():
    items = read('id,Colour\na,teal\nb,"rgb(1, 2, 3)"\nc,FF0000\n')
    assert [item.color for item in items] == ["#008080", "#010203", "#FF0000"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a,,", "line 5: the id 'a' is a duplicate of line 2"),
        (",red,", "line 5: the id is empty"),
        ("d,red}body{,", "line 5: .* is not a colour"),
        ('d,"rgb(300, 0, 0)",', "line 5: .* is not a colour"),
        ("d,,missing.png", "line 5: cannot read the image"),
        ("d,,items.csv", "line 5: .* not of a known type"),
        ("d,,javascript:alert(1)", r"line 5: .* http\(s\) address"),
        ("d,,https://", r"line 5: .* http\(s\) address"),
        ("d,,large.png", "line 5: .* larger than 1 MB"),
    ],
)
def test_a_faulty_item_is_refused(row, message, monkeypatch):
    monkeypatch.setitem(reading.MAX_MEDIA_MEGABYTES, "image", 1)
    Path("large.png").write_bytes(bytes(2_000_000))
    with pytest.raises(InputError, match=message):
        read(f"id,color,image\na,,\nb,,\nc,,\n{row}\n")


@pytest.mark.parametrize("count", [2, 10_001, 20_000])
def test_too_few_or_too_many_items_are_refused(count):
    with pytest.raises(InputError, match="10,000"):
        read("\n".join(map(str, range(count))), "list.txt")


@pytest.mark.parametrize(
    ("name", "form"),
    [("i.csv", "stim_id,stimulus\n1,a.wav\n2,b.wav\n3,c.wav"), ("i.txt", "a.wav\nb.wav\nc.wav")],
)
def test_ids_that_name_existing_media_are_that_media(name, form, tmp_path):
    assert not read(form, name)[0].audio
    for stem in "ab":
        Path(f"{stem}.wav").write_bytes(b"content")
    with pytest.raises(InputError, match=r"cannot read the audio c\.wav"):
        read(form, name)
    Path("c.wav").write_bytes(b"content")
    assert read(form, name)[0].audio == str(tmp_path / "a.wav")


def test_records_need_no_usual_name_beside_an_id_of_their_own(tmp_path):
    path = tmp_path / "people.csv"
    path.write_text("given,rec_id,surname\nAda,r1,King\nAda,r2,Byron\nBen,r3,Lee\n")
    first = read_items(path, records=True)[0]
    assert (first.id, first.fields) == ("r1", (("given", "Ada"), ("surname", "King")))
    path.write_text(path.read_text().replace("rec_id", "ref"))
    with pytest.raises(InputError, match="no column is headed id"):
        read_items(path, records=True)
