import numpy as np
import pytest
from PIL import Image

import jawplan
from jawplan.errors import FileError
from jawplan.files.mesh import read_mesh, write_mesh
from jawplan.files.textured import read_textured
from jawplan.head.portrait import portrait
from tests.shapes import random_pose

RED, BLUE, GREEN = (200, 30, 30), (30, 30, 200), (30, 200, 30)


def write_textured(folder, face, pose):
    """Red on the patient's left, blue on the right, green above the eyes."""
    picture = np.full((64, 64, 3), BLUE, np.uint8)
    picture[:, 32:], picture[:16] = RED, GREEN
    Image.fromarray(picture).save(folder / "skin.png")
    (folder / "face.mtl").write_text("newmtl skin\nKd 1 1 1\nmap_Kd skin.png\n")
    with (folder / "face.obj").open("w") as file:
        file.write("mtllib face.mtl\nusemtl skin\n")
        np.savetxt(file, face.transformed(pose).vertices, "v %f %f %f")
        np.savetxt(file, 0.5 + face.vertices[:, ::2] / 200, "vt %f %f")
        np.savetxt(file, (face.faces + 1).repeat(2, axis=1), "f %d/%d %d/%d %d/%d")
    return folder / "face.obj"


def test_a_textured_scan_is_registered_keeps_its_sides_and_carries_the_prediction(demo, predictor, tmp_path):
    envelope, marks = demo.anatomy.envelope, demo.anatomy.landmarks
    mask = envelope.only((envelope.face_centres[:, 1] < -30) & (np.abs(envelope.face_centres[:, 2]) < 95))
    jawplan.with_photo(demo, write_textured(tmp_path, mask, random_pose(3))).save(tmp_path / "case.jawplan")
    case, face = jawplan.load(tmp_path / "case.jawplan"), predictor.predict(demo.plan)
    photo, (carried, colours) = case.anatomy.photo, portrait(case.anatomy, face)
    nearest = {name: np.linalg.norm(photo.surface.vertices - at, axis=1).argmin() for name, at in marks.items()}
    assert photo.residual < 0.2 and [tuple(colours[nearest[name]]) for name in ("Ch_L", "Ch_R", "G")] == [
        RED,
        BLUE,
        GREEN,
    ]
    for name in ("Ls", "Li", "Pog'", "G"):
        moved = (carried.vertices - photo.surface.vertices)[nearest[name]]
        np.testing.assert_allclose(moved, face.landmarks[name] - marks[name], atol=0.3)
    jawplan.export(case, face, tmp_path / "out")
    np.testing.assert_allclose(
        read_mesh(tmp_path / "out" / "photo_predicted.ply").vertices.mean(0), carried.vertices.mean(0), atol=0.1
    )


def test_a_face_with_no_colours_is_refused_with_the_likely_cause(demo, tmp_path):
    write_mesh(tmp_path / "face.obj", demo.anatomy.envelope)
    with pytest.raises(FileError, match=r"has no texture or colours; keep its \.mtl"):
        jawplan.with_photo(demo, tmp_path / "face.obj")


def face_of(case):
    skin, marks = case.anatomy.skin, case.anatomy.landmarks
    return skin.only(np.linalg.norm(skin.face_centres - marks["Sn"], axis=1) < 95).without_crumbs()


def test_a_real_face_scan_is_confirmed_on_its_own_ct_and_never_if_mirrored_or_a_strangers(
    visible_human, demo, tmp_path
):
    face = face_of(visible_human)
    face = face.with_vertices(face.vertices + np.random.default_rng(0).normal(0, 0.15, face.vertices.shape))
    assert not jawplan.with_photo(visible_human, write_textured(tmp_path, face, random_pose(3))).anatomy.photo.doubt
    # These two faces differ by no more than one face can, lying and upright.
    first = jawplan.check(jawplan.with_photo(demo, tmp_path / "face.obj"))[0]
    assert first.name == "unconfirmed_face_scan" and first.stands
    mirrored = write_textured(tmp_path, face.transformed(np.diag([-1.0, 1, 1, 1])), random_pose(3))
    with pytest.raises(FileError, match="mirror image"):
        jawplan.with_photo(visible_human, mirrored)


def test_a_ply_is_coloured_from_the_picture_that_it_names(demo, tmp_path):
    face = demo.anatomy.envelope
    write_textured(tmp_path, face, np.eye(4))
    lines = [
        "ply",
        "format ascii 1.0",
        r"comment TextureFile C:\scans\skin.png",
        f"element vertex {len(face.vertices)}",
    ]
    lines += [*(f"property float {axis}" for axis in "xyz"), f"element face {len(face.faces)}"]
    lines += ["property list uchar int vertex_indices", "property list uchar float texcoord", "end_header\n"]
    with (tmp_path / "face.ply").open("w") as file:
        file.write("\n".join(lines))
        np.savetxt(file, face.vertices, "%f")
        places = (0.5 + face.vertices[:, ::2] / 200)[face.faces].reshape(-1, 6)
        np.savetxt(file, np.c_[face.faces, places], "3 %d %d %d 6" + " %f" * 6)
    surface, colours = read_textured(tmp_path / "face.ply")
    for name, colour in (("Ch_L", RED), ("Ch_R", BLUE), ("G", GREEN)):
        assert (
            tuple(colours[np.linalg.norm(surface.vertices - demo.anatomy.landmarks[name], axis=1).argmin()]) == colour
        )
