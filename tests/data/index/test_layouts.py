"""The published data sets are read from their file names, which here stand on empty files."""

from pathlib import Path

import pytest

from jaxmorph.data.index.layouts import open_photos
from jaxmorph.data.index.opening import open_dataset

AMSL_MORPHS = "londondb_morph_combined_alpha0.5_passport-scale_15kb"


def write_files(root, names, text=""):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def stems(paths):
    return [Path(path).stem for path in paths]


def stems_by_person(dataset):
    return {person: stems(dataset.paths_of(person)) for person in dataset.photos}


@pytest.mark.parametrize(
    ("names", "method", "people", "probes"),
    [
        (
            [
                "facelab_london/morph_opencv/001_030.jpg",
                "raw/smiling/001_08.jpg",
                "raw/neutral/001_03.jpg",
            ],
            "opencv",
            ("001", "030"),
            ["001_08"],
        ),
        (
            [
                f"{AMSL_MORPHS}/001_03_002_03_alpha0.5_combined_morph_q33.jpg",
                "londondb_genuine_neutral_passport-scale_15kb/001_03.jpg",
                "londondb_genuine_smiling_passport-scale_15kb/001_08.jpg",
            ],
            "amsl",
            ("001", "002"),
            ["001_08"],
        ),
        (
            [
                "original_sorted/MIPGAN_I/001_08-vs-010_08.jpg",
                "original_sorted/BonaFide/001_03.jpg",
                "original_sorted/BonaFide/001_08.jpg",
            ],
            "mipgan_i",
            ("001", "010"),
            ["001_03"],
        ),
        (
            ["m15k_t/morphed_img000184_img282038.png", "os25k_m_t/img000184.png"],
            "smdd",
            ("t-img000184", "t-img282038"),
            [],
        ),
        (
            [
                "morphs/M_9-11_96-11_C08_B50_W50_PA08_PM00_F00.png",
                "real/9-11.jpg",
                "real/9-12.jpg",
                "real/96-11.jpg",
            ],
            "c08",
            ("9", "96"),
            ["9-12"],
        ),
    ],
)
def test_a_morph_set_names_its_contributors_and_never_probes_with_a_source(
    names, method, people, probes, tmp_path
):
    write_files(tmp_path, [*names, "__MACOSX/x/001_002.jpg", "._001_03.jpg"])
    dataset = open_dataset(tmp_path)

    (morph,) = dataset.morphs
    assert morph.method == method
    assert morph.people == people
    assert stems(dataset.probes(people[0], morph.sources[0])) == probes
    assert len(list(open_photos(tmp_path).rows())) == len(names) - 1


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("images1024x1024/59000/59999.png", {"subject": "59999", "split": "train"}),
        ("images1024x1024/60000/60000.png", {"subject": "60000", "split": "test"}),
        (
            "oppo_day_light_short/verification_right_eye/1141/1141_1000_r_c.png",
            {"subject": "1141", "side": "right"},
        ),
        ("1144_r_1.png", {"subject": "1144", "side": "right"}),
        ("C13_S1_I4.JPG", {"subject": "7", "side": "left"}),
        ("C14_S2_I1.jpg", {"subject": "7", "side": "right"}),
        ("periocularCropped/C0012S1I01L.jpg", {"subject": "C0012", "side": "left", "split": "val"}),
        ("CelebA-HQ-img/5.jpg", {"subject": "77", "split": "test"}),
        ("anna/001_030.jpg", {"subject": "anna"}),
    ],
)
def test_published_layouts(name, expected, tmp_path):
    lists = {
        "CelebA-HQ-to-CelebA-mapping.txt": "idx orig_idx orig_file\r\n5   182637  182638.jpg\r\n",
        "identity_CelebA.txt": "182638.jpg 77\n",
        "experimentalProtocol/open_world_valopen/val_fold1.txt": "C0012S1I01L.jpg 22\n",
    }
    for path, text in lists.items():
        write_files(tmp_path, [path], text)
    write_files(tmp_path, [name])

    assert list(open_photos(tmp_path).rows()) == [{"path": name} | expected]


@pytest.mark.parametrize(
    ("photos", "morph", "method"),
    [
        (["raw/001_03", "raw/001_08", "raw/019_03"], "morph_opencv/001_019", "opencv"),
        (
            ["raw/001_03", "raw/001_08", "raw/019_03"],
            "MorDIFF/morphed_001_03_and_019_03",
            "mordiff",
        ),
        (["raw/001_03", "raw/001_08", "raw/019_03"], "morphed_001_03_and_019_03", "given"),
        (
            [
                "feret/raw/00001_930831_fa_a",
                "feret/raw/00001_930831_fb_a",
                "feret/raw/00002_930831_fa",
            ],
            "feret/morph_stylegan/00001_930831_fa_a_00002_930831_fa",
            "stylegan",
        ),
        (
            ["raw/00001fa010_930831", "raw/00001fb010_930831", "raw/00002fa010_930831"],
            "morph_opencv/00001_00002",
            "opencv",
        ),
        (
            ["raw/04927d04", "raw/04927d05", "raw/02463d252"],
            "morph_facemorpher/04927d04_02463d252",
            "facemorpher",
        ),
        (["a/04927d04", "a/04927d05", "a/02463d252"], "ubo/04927d04.png_vs_02463d252", "ubo"),
    ],
)
def test_many_peoples_photos_in_one_folder_beside_their_morphs(photos, morph, method, tmp_path):
    """The first two of `photos` are one contributor's, and the third is the other's."""
    write_files(tmp_path, [f"{name}.jpg" for name in (*photos, morph)])
    dataset = open_dataset(tmp_path)
    document_a, probe_a, document_b = stems(photos)

    (found,) = dataset.morphs
    a, b = found.people
    assert stems_by_person(dataset) == {a: [document_a, probe_a], b: [document_b]}
    assert stems(found.sources) == [document_a, document_b]
    assert found.method == method


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (
            [
                f"originalimages_part{part}/{person}-{shot}"
                for part, person in ((1, 1), (1, 2), (2, 51))
                for shot in ("01", "11", "12")
            ],
            {person: [f"{person}-11", f"{person}-12"] for person in ("1", "2", "51")},
        ),
        (["001_01", "001_02", "002_01"], {"001": ["001_01", "001_02"], "002": ["002_01"]}),
        (["neutral/001_01", "smiling/001_02"], {"001": ["001_01", "001_02"]}),
        (["MORPH/anna/a"], {"MORPH/anna": ["a"]}),
        (["anna/1-01", "anna/2-01", "bob/1-01"], {"anna": ["1-01", "2-01"], "bob": ["1-01"]}),
        (
            [
                "neutral_left_3quarter/001_02",
                "neutral_front/001_03",
                "smiling_front/001_08",
                "smiling_left/001_06",
            ],
            {"001": ["001_03", "001_08"]},
        ),
        (["raw/00001_930831_fa", "raw/00001_930831_hl"], {"00001": ["00001_930831_fa"]}),
        (
            [
                f"{size}/00000/00007"
                for size in ("images1024x1024", "in-the-wild-images", "thumbnails128x128")
            ],
            {"00007": ["00007"]},
        ),
        (
            ["anna/a", "CelebAMask-HQ-mask-anno/0/00000_hair", "morph_opencv/7", "Morphs/x/y"],
            {"anna": ["a"]},
        ),
    ],
)
def test_side_views_thumbnails_masks_and_nameless_morphs_are_nobodys_photos(
    names, expected, tmp_path
):
    write_files(tmp_path, [f"{name}.jpg" for name in names])
    dataset = open_dataset(tmp_path)

    assert stems_by_person(dataset) == expected
    assert not dataset.morphs
