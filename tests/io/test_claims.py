"""jaxmorph replaces and deletes only what it wrote."""

import pytest

from jaxmorph.errors import InputError
from jaxmorph.io.claims import claim_file, claim_folder
from jaxmorph.weights.folder import Model, check_replaceable, load_model, save_model


def write(path, text, overwrite=False):
    with claim_file(path, overwrite).writing(path) as draft:
        draft.write_text(text)


def test_a_lone_file_is_replaced_only_if_it_is_empty_or_as_jaxmorph_wrote_it(tmp_path):
    path = tmp_path / "scores.txt"
    path.touch()
    write(path, "first")
    write(path, "second")

    path.write_text("edited")
    with pytest.raises(InputError, match=r"scores\.txt: exists, and was changed"):
        write(path, "third")
    assert path.read_text() == "edited"

    write(path, "third", overwrite=True)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["third"]


def test_an_input_is_never_replaced(tmp_path):
    path = tmp_path / "scores.txt"
    write(path, "ours")
    with pytest.raises(InputError, match="is an input"):
        claim_file(path, overwrite=True, inputs=[path])


def test_a_folder_is_used_by_one_run_at_a_time(tmp_path):
    second_claim = claim_folder(tmp_path)
    with claim_folder(tmp_path), pytest.raises(InputError, match="another run"), second_claim:
        pass


def test_a_stored_format_needs_a_folder_with_nothing_but_litter(tmp_path):
    (tmp_path / ".DS_Store").write_text("litter")
    (tmp_path / "Thumbs.db").write_text("litter")
    with claim_folder(tmp_path, marker="format.json") as claim:
        assert claim.folder == tmp_path

    thesis = tmp_path / "thesis.tex"
    thesis.write_text("mine")
    refusal = pytest.raises(InputError, match="holds other files")
    with refusal, claim_folder(tmp_path, marker="format.json"):
        pass

    with claim_folder(tmp_path, overwrite=True, marker="format.json") as claim:
        assert claim.remove([thesis]) == 0
    assert thesis.read_text() == "mine"


def test_a_model_is_saved_again_beside_the_users_files(tmp_path):
    save_model(Model("stylegan2", {}, {"step": 1}), tmp_path)
    (tmp_path / ".DS_Store").write_text("litter")
    (tmp_path / "README.md").write_text("mine")

    save_model(Model("stylegan2", {}, {"step": 2}), tmp_path)
    assert load_model(tmp_path).about == {"step": 2}
    assert (tmp_path / "README.md").read_text() == "mine"

    (tmp_path / "config.json").write_text('{"format_version": 1, "config": {}}')
    with pytest.raises(InputError, match="holds other files"):
        check_replaceable(tmp_path)
