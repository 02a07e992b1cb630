from pairgauge_workers.display import Watch


def test_piped_output_tells_of_each_problem_once_while_it_lasts(capsys, monkeypatch):
    monkeypatch.setattr("pairgauge_workers.display.progress_line", lambda _: "round 0")
    quiet, media = "No work has come in for {} minutes.", "The media of item '{}' failed to load."
    watch = Watch()
    for notes in (
        [quiet.format(31)],
        [quiet.format(32), media.format(1)],
        [media.format(1), media.format(2)],
        [quiet.format(30)],
    ):
        watch.show({"round": 0, "attention": notes})
    told = [quiet.format(31), media.format(1), media.format(2), quiet.format(30)]
    assert capsys.readouterr().out.splitlines()[1:] == [f"! {note}" for note in told]
