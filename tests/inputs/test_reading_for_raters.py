"""What `check` makes of items: records, lookalikes, unwritable text and stored campaigns."""

import json
from dataclasses import asdict
from pathlib import Path

import pytest

from pairgauge import InputError, read_items, read_ratings
from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger import tables
from pairgauge.campaign.setup.enrolment import differences
from pairgauge.campaign.setup.spec import CampaignSpec, file_digest
from pairgauge.items import Item
from pairgauge_tasks.platforms import platform_type
from pairgauge_workers.embedded import run_to_end
from tests.support.campaigns import Driver, read_rows, write_campaign
from tests.support.command_line import pairgauge
from tests.support.media import picture, tagged_picture

SAME = {"question": {"kind": "same", "prompt": "The same person?"}}
PEOPLE = """id,street,name,hidden_entity,phone,hidden_source
1,1 High St,John Smith,e1,555 0101,crm
2,9 Quay Rd,John Smith,e2,,web
3,1 High Street,J. Smith,e1,555 0101,web
"""


def campaign(content, name="items.csv", **settings):
    small = {"pay": {"per_task": 0.3, "pairs_per_task": 3}, "budget": {"answers": 6}}
    path = write_campaign(".", items=name, crowd=None, **small, **settings)
    Path(name).write_text(content, encoding="utf-8")
    return path


def read_spec(content, name="items.csv", **settings):
    return CampaignSpec.read(campaign(content, name, **settings), platform_type)


def test_a_record_is_all_its_columns_but_the_id_and_the_hidden_ones():
    items = read_spec(PEOPLE, **SAME).items
    assert items[1].fields == (("street", "9 Quay Rd"), ("name", "John Smith"), ("phone", ""))
    assert items[0].full_text == "1 High St, John Smith, 555 0101"
    assert {Item(**json.loads(json.dumps(asdict(item)))) for item in items} == set(items)
    output = pairgauge("check", "campaign.yaml").output
    assert "Raters see these columns: 'street', 'name', 'phone'." in output
    assert "Raters do not see these columns: 'hidden_entity', 'hidden_source'." in output


@pytest.mark.parametrize("name", ["entity", "Cluster ID", "match", "hidden truth"])
def test_a_column_that_looks_like_the_answer_must_be_hidden_or_kept(name):
    def shown(name):
        item = read_spec(PEOPLE.replace("hidden_entity", name), **SAME).items[0]
        return "e1" in item.full_text

    with pytest.raises(InputError, match=f"hide it, rename it 'hidden_{name}'.*'shown_{name}'"):
        shown(name)
    assert shown(f"shown_{name}")
    assert not shown(f"hidden_{name}")


@pytest.mark.parametrize(
    ("name", "value"),
    [("color", "Midnight black"), ("color", "#001122"), ("text", "Tall"), ("Hidden gem", "yes")],
)
def test_any_table_of_several_fields_holds_records(name, value):
    rows = "".join(f"{n},Mug {n},{value}\n" for n in range(3))
    item = read_spec(f"id,name,{name}\n{rows}", **SAME).items[0]
    assert item.fields == (("name", "Mug 0"), (name, value))
    assert item.color == (value if value.startswith("#") else "")


def test_further_columns_stay_out_of_a_rating_study():
    found = read_spec("id,label,condition,url\na,x,control,example.org\nb,y,drug,\nc,z,drug,\n")
    assert found.items == [Item("a", "x"), Item("b", "y"), Item("c", "z")]
    assert "Raters do not see these columns: 'condition', 'url'." in found.terms.notes


def test_a_records_url_and_colour_are_read_and_its_files_name_is_not_shown():
    Path("secret.png").write_bytes(picture())
    rows = ",id,colour,url\n0,a,Midnight black,example.org\n1,b,red,secret.png\n2,c,,x.org\n"
    a, b, _ = read_spec(rows, **SAME).items
    assert a.fields == (("colour", "Midnight black"), ("url", "example.org"))
    assert (b.full_text, b.color, Path(b.image).name) == ("red", "", "secret.png")


def test_exact_duplicates_are_what_a_same_or_different_study_seeks():
    notes = read_spec(PEOPLE + "4,1 High St,John Smith,e1,555 0101,web\n", **SAME).terms.notes
    assert any("'4' looks to raters exactly like '1' on line 2" in note for note in notes)
    with pytest.raises(InputError, match=r"items\.csv, line 5: the record is blank"):
        read_spec(PEOPLE + "4,,,e3,,web\n", **SAME)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Caf\xe9 Roma,,", "Cafe\u0301  Ro\u200bma,,"),
        (",red,", ",#F00,"),
        (",,plain.png", ",,tagged.png"),
        (",,https://example.org/a.png", ",,https://example.org/a.png"),
        ("d,,", ",,"),
    ],
)
def test_items_that_look_identical_are_refused(first, second):
    Path("plain.png").write_bytes(tagged_picture("PNG"))
    Path("tagged.png").write_bytes(tagged_picture("PNG") + b"a further tag")
    message = "items.csv, line 5: 'd' looks to raters exactly like 'a' on line 2. Remove one"
    with pytest.raises(InputError, match=message):
        read_spec(f"id,label,color,image\na,{first}\nb,,,\nc,,,\nd,{second}\n")


def test_a_label_may_repeat_beside_different_pictures():
    for seed in range(3):
        Path(f"{seed}.png").write_bytes(picture(seed=seed))
    assert len(read_spec("id,label,image\na,Rock,0.png\nb,Rock,1.png\nc,Rock,2.png\n").items) == 3


def test_media_is_decoded_before_anything_is_recorded():
    for name in ("b.wav", "c.wav"):
        Path(name).write_bytes(b"RIFF but no sound")
    path = campaign("id,audio\na,\nb,b.wav\nc,c.wav\n")
    errors = " ".join(pairgauge("run", path, expect=2).errors.split())
    assert "items.csv, line 3: the audio" in errors
    assert "2 items cannot be shown" in errors
    assert not Path("runs").exists()


@pytest.mark.parametrize("bad", ["\ud83d", "\0", "\x1b", "\uffff"], ids=ascii)
def test_text_that_cannot_be_stored_or_shown_is_refused_wherever_it_is(bad):
    text, code = f"cut {bad}", f"U\\+{ord(bad):04X}"
    for entry in {"id": text}, {"id": "c", "label": text}, {"id": "c", "city": text}:
        with pytest.raises(InputError, match=f"i.json, line 3: the .* has {code}"):
            read_spec(json.dumps(["a", "b", entry]), "i.json", **SAME)
    for column in ("worker", "a"):
        row = {"worker": "w", "a": "x", "b": "y", "rating": 1}
        Path("r.json").write_text(json.dumps([row, row | {column: text}]))
        with pytest.raises(InputError, match=f"r.json, line 2: .* has {code}"):
            read_ratings("r.json", (0, 10))
    with pytest.raises(InputError, match=rf"yaml, line \d+: question.prompt has {code}"):
        read_spec(PEOPLE, question={"kind": "same", "prompt": text})


def test_a_whole_emoji_is_kept():
    found = read_spec(
        json.dumps(["a", "b", "😀"]), "i.json", question={"kind": "same", "prompt": "😀"}
    )
    assert found.items[2].id == found.config.question.prompt == "😀"


def test_a_file_whose_name_is_not_utf_8_is_refused():
    Path("photos").mkdir()
    for name in ("a", "b", "caf\udce9"):
        Path("photos", f"{name}.png").write_bytes(picture())
    with pytest.raises(InputError, match=r"photos: the id has U\+DCE9"):
        read_items("photos")


def test_an_altered_field_is_named():
    started = Driver(campaign(PEOPLE, **SAME)).campaign
    altered = CampaignSpec.read(
        campaign(PEOPLE.replace("9 Q", "8 Q"), **SAME), platform_type, started.items
    )
    with pytest.raises(InputError, match="the street of item '2' was '9 Quay Rd' and is '8 Quay"):
        differences(started, altered)


@pytest.mark.parametrize("settings", [SAME, {"estimator": "tri-exp"}], ids=["same", "rating"])
def test_a_stored_campaign_goes_on_with_items_that_would_now_be_refused(settings):
    driver = Driver(campaign("id\na\nb\nc\nd\n", **settings))
    Path("old.ogv").write_bytes(b"OggS")
    entries = [
        {"id": "a", "label": "cut \ud83d\0\x1b"},
        {"id": "b", "label": "twin"},
        {"id": "c", "label": "twin"},
        {"id": "d", "video": "old.ogv"},
    ]
    path = campaign(
        json.dumps([entry | {"city": "Hull"} for entry in entries]), "i.json", **settings
    )
    entries[3]["video"] = f"{file_digest(Path('old.ogv'))}.ogv"
    with driver.campaign.write() as connection:
        for position, entry in enumerate(entries):
            connection.execute(tables.items.update().filter_by(position=position), {"item": entry})
    stored = Campaign.load(driver.ledger, driver.id)

    assert differences(stored, CampaignSpec.read(path, platform_type, stored.items)) == []
    run_to_end(stored)
    assert len(read_rows(driver.out / "matrix.csv")) == 4
    assert "cut \N{REPLACEMENT CHARACTER}" in (driver.out / "report.html").read_text("utf-8")

    added = [*entries[:3], {"id": "d", "video": "old.ogv"}, {"id": "e", "label": "twin"}]
    path = campaign(json.dumps([*added, {"id": "f", "video": "old.ogv"}]), "i.json", **settings)
    with pytest.raises(InputError, match="line 6: the video"):
        CampaignSpec.read(path, platform_type, stored.items)


def test_a_stored_campaign_goes_on_with_half_an_emoji_in_its_file():
    started = Driver(campaign(PEOPLE, question={"kind": "same", "prompt": "cut \ufffd"})).campaign
    path = campaign(PEOPLE, question={"kind": "same", "prompt": "cut \ud83d"})
    assert differences(started, CampaignSpec.read(path, platform_type, started.items)) == []


def test_stored_ids_that_differ_in_half_an_emoji_stay_distinct():
    assert [Item(f"cut {half}").id for half in "\ud83d\ud83e"] == [r"cut \ud83d", r"cut \ud83e"]


def test_raters_are_not_left_to_compare_the_names_of_missing_files():
    with pytest.raises(InputError, match=r"line 2: there is no file 'a\.wav'"):
        read_spec("stimulus\na.wav\nb.wav\nc.wav\n")
    assert read_spec("label\na.wav\nb.wav\nc.wav\n").items[0].label == "a.wav"


def test_a_no_break_space_in_the_campaign_file_is_named():
    path = Path(campaign(PEOPLE))
    path.write_text("# Trees\nname:\xa0trees\nitems: items.csv\n", encoding="utf-8")
    with pytest.raises(InputError, match="line 2: there is a no-break space"):
        CampaignSpec.read(path, platform_type)
