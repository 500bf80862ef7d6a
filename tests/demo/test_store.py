from aftercall.demo.store import temporary_store


def test_a_demo_deletes_the_store_of_a_killed_one_and_nothing_else(serve, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    demo = serve("demo", TMPDIR=tmp_path)
    (store,) = tmp_path.glob("aftercall-demo-*")
    (namesake := tmp_path / "aftercall-demo-notes").mkdir()

    with temporary_store():
        assert store.exists()
    demo.kill()

    with temporary_store() as own:
        assert set(tmp_path.glob("aftercall-demo-*")) == {own, namesake}
