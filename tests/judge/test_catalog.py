from datetime import date, timedelta

import pytest

from mmgr_core.errors import MmgrError
from mmgr_core.providers.catalog import find_model, get_model, load_catalog
from mmgr_core.providers.clients import create_google_client, create_openai_client
from tests.loopback import KEY, Loopback, make_error_reply


def test_names_are_unambiguous_and_successors_are_listed():
    entries = load_catalog().models
    for id_, entry in entries.items():
        assert {find_model(name).name for name in (id_, id_.upper(), *entry.aliases)} == {id_}
        assert entry.successor is None or entries[entry.successor].modality == entry.modality


@pytest.mark.parametrize(
    ("name", "expected_message"),
    [
        ("veo-3", "retired from vertex on 2026-06-30. Its successor is veo-3.1-generate-001"),
        ("gemini-2.5-pro", "successor is gemini-3.8-flash"),
        ("azure:sora-2", "no successor. It may still be served as compatible:sora-2"),
        ("gemini-3.8-flsh", "Did you mean 'gemini-3.8-flash'"),
        ("openai:", "backend:id"),
    ],
)
def test_retired_or_unknown_model_error_suggests_an_alternative(name, expected_message):
    with pytest.raises(MmgrError, match=expected_message):
        get_model(name)


def test_user_catalog_prices_an_unlisted_model(tmp_path, monkeypatch):
    model = get_model("compatible:llava:13b")
    assert (model.id, model.name, model.price) == ("llava:13b", "compatible:llava:13b", None)
    path = tmp_path / "mine.yaml"
    path.write_text("models:\n  llava:13b: {modality: text, served: {compatible: null}, price: {output: 2}}")
    monkeypatch.setenv("MMGR_MODELS", str(path))
    assert get_model("compatible:llava:13b").require_price().compute_cost(output_tokens=500_000) == 1


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [("models: {a: {modality: smell}}", "a.modality"), ("a: [", "read"), ("", "Field required")],
)
def test_invalid_catalog_error_names_the_file(tmp_path, monkeypatch, text, expected_message):
    (tmp_path / "mine.yaml").write_text(text)
    monkeypatch.setenv("MMGR_MODELS", str(tmp_path / "mine.yaml"))
    with pytest.raises(MmgrError, match=f"mine.yaml.*{expected_message}"):
        load_catalog()


def test_models_command_lists_every_model(mmgr):
    status, stdout = mmgr("models")
    assert status == 0
    assert all(f"  {id_}" in stdout for id_ in load_catalog().models)
    assert "retired 2026-06-30" in stdout


def test_api_keys_are_validated_and_scoped_to_their_backend(monkeypatch):
    with Loopback(make_error_reply(500)), monkeypatch.context() as patch:
        patch.delenv("COMPATIBLE_API_KEY")
        assert create_openai_client(get_model("compatible:x")).api_key != KEY
        patch.setenv("OPENAI_API_KEY", f'"{KEY}"\r\n')
        assert create_openai_client(get_model("openai:x")).api_key == KEY
        patch.setenv("OPENAI_API_KEY", f"Bearer {KEY}")
        with pytest.raises(
            MmgrError, match=r"^OPENAI_API_KEY contains whitespace or a non-ASCII character.$"
        ):
            create_openai_client(get_model("openai:x"))
        patch.delenv("GEMINI_API_KEY")
        with pytest.raises(MmgrError, match="needs GEMINI_API_KEY"):
            create_google_client(get_model("gemini-3.8-flash"))


def test_no_successor_has_ended_or_ends_within_half_a_year():
    catalog = load_catalog()
    for successor in {entry.successor for entry in catalog.models.values()} - {None}:
        end_dates = filter(None, catalog.models[successor].served.values())
        assert min(end_dates, default=date.max) > catalog.checked + timedelta(days=180), successor


@pytest.mark.parametrize(
    ("name", "expected_date"),
    [
        ("vertex:gemini-3.6-flash", date(2027, 1, 28)),
        ("gemini:gemini-3.6-flash", None),
        ("azure:gpt-image-1.5", date(2027, 3, 1)),
        ("openai:gpt-image-1.5", date(2026, 12, 1)),
        ("azure:gpt-image-1", date(2026, 10, 28)),
    ],
)
def test_retirement_date_depends_on_the_backend(name, expected_date):
    assert find_model(name).retirement_date == expected_date


def test_every_priced_gemini_model_has_token_prices():
    for id_, entry in load_catalog().models.items():
        if "gemini" in entry.served and entry.price:
            assert entry.price.input > 0 and entry.price.output > 0, id_
