import struct

import numpy as np
import pytest
import pyvista as pv
from vtkmodules.vtkIOLegacy import vtkPolyDataWriter
from vtkmodules.vtkIOXML import vtkXMLPolyDataWriter

from jawplan.errors import FileError
from jawplan.files import refusals
from jawplan.files.mesh import MeshConvention, is_mesh, read_mesh, read_meshes, write_mesh
from jawplan.geometry.surface import Surface

ENDINGS = [".stl", ".ply", ".obj", ".vtp", ".vtk"]


def ball(radius=70.0, centre=(25.0, -40.0, 300.0)):
    return Surface.from_pyvista(pv.Icosphere(radius, centre, nsub=2))


def inside_out(surface):
    return Surface(surface.vertices, surface.faces[:, ::-1])


def saved_by_vtk(surface, path, scale=1.0, binary=True):
    mesh = surface.with_vertices(surface.vertices / scale).to_pyvista()
    mesh.save(path, binary=binary, recompute_normals=False)
    return path


def assert_same_faces(read, expected):
    np.testing.assert_allclose(read.face_centres, expected.face_centres, atol=2e-3)
    np.testing.assert_allclose(read.face_vectors, expected.face_vectors, atol=0.05)


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("convention", [MeshConvention(), MeshConvention("RAS", 1000), MeshConvention("RAS", 25.4)])
def test_a_mesh_goes_back_in_its_own_frame_and_unit(tmp_path, ending, convention):
    path, chin = tmp_path / f"Kinn 顎{ending.upper()}", ball(11)
    write_mesh(path, chin, convention)
    assert is_mesh(path)
    assert_same_faces(read_mesh(path), chin)
    assert_same_faces(Surface.from_pyvista(pv.read(path)).transformed(convention.lps_from_file), chin)
    assert read_meshes({"mandible": path})[1] == convention
    assert ending == ".stl" or np.array_equal(read_mesh(path).faces, chin.faces)


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("binary", [True, False])
def test_what_vtk_writes_opens_welded(tmp_path, ending, binary):
    read = read_mesh(saved_by_vtk(ball(), tmp_path / f"a{ending}", binary=binary))
    assert_same_faces(read, ball())
    assert read.is_closed and len(read.vertices) == len(ball().vertices)


@pytest.mark.parametrize("compressor", ["None", "ZLib", "LZMA", "LZ4"])
@pytest.mark.parametrize("mode", ["inline", "raw", "base64", "ascii"])
def test_slicers_vtp_with_strips_in_ras(tmp_path, compressor, mode):
    mesh = ball().transformed(MeshConvention("RAS").lps_from_file).to_pyvista().strip()
    mesh.field_data["SPACE"] = ["RAS"]
    writer = vtkXMLPolyDataWriter(file_name=str(tmp_path / "a.vtp"), block_size=512)
    writer.SetInputData(mesh)
    getattr(writer, f"SetCompressorTypeTo{compressor}")()
    writer.SetDataMode({"ascii": writer.Ascii, "inline": writer.Binary}.get(mode, writer.Appended))
    writer.SetEncodeAppendedData(mode == "base64")
    writer.Write()
    read = read_mesh(tmp_path / "a.vtp")
    np.testing.assert_allclose(read.vertices, ball().vertices, atol=1e-3)
    assert read.is_closed and read.volume == pytest.approx(ball().volume)


def test_the_headers_space_overrules_the_callers(tmp_path):
    path = saved_by_vtk(ball(), tmp_path / "a.stl")
    turned = ball().transformed(np.diag([-1.0, -1, 1, 1]))
    assert_same_faces(read_mesh(path, MeshConvention("RAS")), turned)
    path.write_bytes(b"solid 3D Slicer output. SPACE=RAS".ljust(80) + path.read_bytes()[80:])
    assert_same_faces(read_mesh(path, MeshConvention("LPS")), turned)


@pytest.mark.parametrize("space", ["RAS", "LPS"])
def test_a_file_without_a_header_joins_the_head_of_an_ras_one(tmp_path, space):
    write_mesh(tmp_path / "skull.stl", ball(), MeshConvention("RAS"))
    saved_by_vtk(ball(85).transformed(MeshConvention(space).lps_from_file), tmp_path / "face.stl")
    surfaces, convention = read_meshes({"face": tmp_path / "face.stl", "skull": tmp_path / "skull.stl"})
    assert convention.space == "RAS"
    assert_same_faces(surfaces["face"], ball(85))


@pytest.mark.parametrize("scale", [1.0, 10.0, 25.4, 1000.0])
@pytest.mark.parametrize(
    "radii",
    [
        {"skull": 72},
        {"mandible": 45},
        {"face": 60},
        {"face": 115},
        {"skull": 30, "mandible": 45},
        {"skull": 120, "mandible": 48, "face": 190},
        {"skull": 50, "mandible": 30, "face": 62},
    ],
    ids=str,
)
def test_units_are_recognised_by_size(tmp_path, radii, scale):
    paths = {role: saved_by_vtk(ball(radius), tmp_path / f"{role}.ply", scale) for role, radius in radii.items()}
    surfaces, convention = read_meshes(paths)
    assert convention == MeshConvention("LPS", scale)
    for role, radius in radii.items():
        assert_same_faces(surfaces[role], ball(radius))


def test_files_that_disagree_each_get_their_own_unit(tmp_path):
    skull, face = saved_by_vtk(ball(), tmp_path / "skull.ply"), saved_by_vtk(ball(90), tmp_path / "face.ply", 1000)
    surfaces, convention = read_meshes({"skull": skull, "face": face})
    assert convention == MeshConvention()
    assert_same_faces(surfaces["face"], ball(90))
    with pytest.raises(FileError, match="no face's size"):
        read_meshes({"face": saved_by_vtk(ball(9000), face)})


def test_values_are_kept(tmp_path):
    surface, random = ball(), np.random.default_rng(0)
    count = len(surface.vertices)
    deviation, colour = random.normal(size=count), random.integers(0, 256, (count, 3), dtype=np.uint8)
    for ending in (".vtp", ".ply"):
        values = {"deviation": deviation, "estimated": deviation > 0, "colour": colour}
        write_mesh(tmp_path / f"a{ending}", surface, values=values)
        assert_same_faces(read_mesh(tmp_path / f"a{ending}"), surface)
    np.testing.assert_array_equal(pv.read(tmp_path / "a.ply")["RGB"], colour)
    header, body = (tmp_path / "a.ply").read_bytes().split(b"end_header\n")
    assert b"float z\nproperty float deviation\nproperty uchar estimated\nproperty uchar red" in header
    ply = np.frombuffer(
        body, [("xyz", "<f4", 3), ("deviation", "<f4"), ("estimated", "u1"), ("colour", "u1", 3)], count
    )
    for table in (ply, pv.read(tmp_path / "a.vtp")):
        for name, expected in values.items():
            np.testing.assert_allclose(table[name], expected, atol=1e-6)


def test_polygons_of_mixed_sizes_in_obj_and_big_endian_ply(tmp_path):
    corners = [(0, 0, 0), (90, 0, 0), (90, 90, 0), (0, 90, 0), (45, 45, 90)]
    polygons = [(0, 1, 4), (3, 2, 1, 0), (1, 2, 4), (2, 3, 4), (3, 0, 4)]
    lines = ["mtllib a.mtl", *(f"v {x} {y} {z} 1 0 0" for x, y, z in corners), "vt 0 0", "g Schädel"]
    lines += ["f " + " ".join(f"{index - 5}/1/1" for index in polygon) + " # side" for polygon in polygons]
    (tmp_path / "a.obj").write_bytes("\r\n".join(lines).encode("latin-1"))
    header = (
        b"ply\r\nformat binary_big_endian 1.0\nelement vertex 5\nproperty double x\nproperty float32 y\n"
        b"property short z\nelement face 5\nproperty list uint8 uint vertex_index\nproperty uchar flag\nend_header\n"
    )
    body = [struct.pack(">dfh", *corner) for corner in corners]
    body += [struct.pack(f">B{len(polygon)}IB", len(polygon), *polygon, 7) for polygon in polygons]
    (tmp_path / "a.ply").write_bytes(header + b"".join(body))
    for name in ("a.obj", "a.ply"):
        read = read_mesh(tmp_path / name)
        assert read.is_closed and read.volume == pytest.approx(90**3 / 3)


@pytest.mark.parametrize("flipped_share", [0.1, 0.5, 1.0])
@pytest.mark.parametrize("is_open", [False, True])
def test_faces_end_up_pointing_outward(tmp_path, flipped_share, is_open):
    surface = ball().only(ball().face_centres[:, 1] < -50) if is_open else ball()
    flipped = np.random.default_rng(0).random((len(surface.faces), 1)) < flipped_share
    write_mesh(tmp_path / "a.stl", Surface(surface.vertices, np.where(flipped, surface.faces[:, ::-1], surface.faces)))
    assert_same_faces(read_mesh(tmp_path / "a.stl"), surface)


@pytest.mark.parametrize("inverted", ["nothing", "all", "skull", "mandible"])
def test_cavities_stay_inward_and_separate_pieces_turn_outward(tmp_path, inverted):
    skull = Surface.joined([ball(), inside_out(ball(60)), inside_out(ball(3, (90, -40, 300)))])
    mandible = ball(20, (25, -90, 220))
    pieces = {"skull": skull, "mandible": mandible}
    stored = [inside_out(piece) if inverted in (name, "all") else piece for name, piece in pieces.items()]
    write_mesh(tmp_path / "a.ply", Surface.joined(stored))
    assert_same_faces(read_mesh(tmp_path / "a.ply"), Surface.joined([skull, mandible]))


def test_an_airway_stays_inward_in_an_open_skin_with_crumbs_beside_it(tmp_path):
    skin = ball(90).only(ball(90).face_centres[:, 2] > 235)
    crumbs = [ball(1, point) for point in ball(15).vertices[::8]]
    head = Surface.joined([skin, inside_out(ball(20)), *crumbs])
    write_mesh(tmp_path / "a.ply", head)
    np.testing.assert_array_equal(read_mesh(tmp_path / "a.ply").faces, head.faces)


def test_degenerate_faces_go_and_loose_bits_stay(tmp_path):
    clean = Surface.joined([ball(), ball(2, (0, 0, 0))])
    line = Surface([(1, 0, 9), (2, 0, 9), (4, 0, 9)], [(0, 1, 2)])
    dirty = Surface(clean.vertices, np.vstack([clean.faces, [(0, 0, 1), (5, 5, 5)], np.roll(clean.faces[:3], 1, 1)]))
    write_mesh(tmp_path / "a.ply", Surface.joined([dirty, line]))
    np.testing.assert_array_equal(read_mesh(tmp_path / "a.ply").faces, clean.faces)


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("writer", ["ours", "binary", "ascii"])
def test_a_damaged_file_is_refused_quietly(tmp_path, capfd, ending, writer):
    path = tmp_path / f"a{ending}"
    write_mesh(path, ball()) if writer == "ours" else saved_by_vtk(ball(), path, binary=writer == "binary")
    whole, half = path.read_bytes(), path.stat().st_size // 2
    cuts = [0, 5, 84, 300, half // 2, half] + [len(whole) - 60] * (ending != ".obj" or writer == "ours")
    noise = np.random.default_rng(0).bytes(half)
    for data in [*(whole[:cut] for cut in cuts), noise, whole[:half] + noise, whole[:half].ljust(len(whole), b"\0")]:
        path.write_bytes(data)
        with pytest.raises(FileError, match=f"^a{ending} "):
            read_mesh(path)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize(("value", "cause"), [(np.nan, "not numbers"), (1e12, "impossibly far")])
def test_a_corrupt_coordinate_is_refused(tmp_path, ending, value, cause):
    vertices = ball().vertices.copy()
    vertices[7, 1] = value
    write_mesh(tmp_path / f"a{ending}", ball().with_vertices(vertices))
    with pytest.raises(FileError, match=cause):
        read_mesh(tmp_path / f"a{ending}")


@pytest.mark.parametrize("ending", ENDINGS)
def test_too_many_triangles_and_none_at_all_are_refused(tmp_path, monkeypatch, ending):
    write_mesh(tmp_path / f"points{ending}", Surface(ball().vertices, np.empty((0, 3))))
    with pytest.raises(FileError, match="holds no triangles"):
        read_mesh(tmp_path / f"points{ending}")
    monkeypatch.setattr(refusals, "MAX_TRIANGLES", 100)
    with pytest.raises(FileError, match="limit of 100 triangles"):
        read_mesh(saved_by_vtk(ball(), tmp_path / f"a{ending}"))


def test_artisynths_partial_meshes_are_in_metres(real_data):
    folder = real_data / "artisynth"
    paths = {"skull": folder / "maxilla.obj", "mandible": folder / "mandible.obj", "face": folder / "face.obj"}
    surfaces, convention = read_meshes(paths)
    assert convention == MeshConvention("LPS", 1000)
    assert surfaces["mandible"].is_closed and all(surface.volume > 0 for surface in surfaces.values())
    assert 50 < np.ptp(read_mesh(folder / "upper-cast.obj").vertices, axis=0).max() < 80


@pytest.mark.parametrize("name", ["infant-sagittal.ply", "child-with-holes.ply"])
def test_real_head_scans_keep_their_size_in_any_unit(real_data, tmp_path, name):
    head = read_mesh(real_data / "head-scans" / name)
    for scale in (1, 10, 25.4, 1000):
        assert read_meshes({"face": saved_by_vtk(head, tmp_path / "a.ply", scale)})[1].mm_per_unit == scale


@pytest.mark.parametrize(
    ("name", "binary", "quirk"),
    [
        ("padded.ply", True, lambda data: data + b"\0" * 3),
        ("padded.stl", False, lambda data: data + b"\0"),
        ("spare.obj", False, lambda data: data.replace(b"\nf ", b"\nv 0 0 300\nf ", 1).rstrip()),
        ("edge.obj", False, lambda data: data + b"f 1 2\n"),
    ],
)
def test_what_other_writers_leave_in_a_whole_mesh_is_passed_over(tmp_path, name, binary, quirk):
    path = tmp_path / name
    saved_by_vtk(ball(), path, binary=binary)
    path.write_bytes(quirk(path.read_bytes()))
    assert_same_faces(read_mesh(path), ball())


def test_a_text_ply_with_windows_nan_normals_opens(tmp_path):
    head = "ply\nformat ascii 1.0\nelement vertex 3\n" + "".join(f"property float {n}\n" for n in ("x", "y", "z", "nx"))
    head += "element face 1\nproperty list uchar int vertex_indices\nend_header\n"
    body = "0 0 0 -nan(ind)\n9 0 0 1\n0 9 0 1\n3 0 1 2\n"
    (tmp_path / "a.ply").write_text(head + body)
    assert read_mesh(tmp_path / "a.ply", MeshConvention()).face_areas.tolist() == [40.5]


@pytest.mark.parametrize("version", [42, 51])
def test_slicers_vtk_with_strips_in_ras(tmp_path, version):
    writer = vtkPolyDataWriter()
    writer.SetInputData(ball().transformed(np.diag([-1.0, -1, 1, 1])).to_pyvista().strip())
    writer.SetFileName(str(tmp_path / "a.vtk"))
    writer.SetHeader("3D Slicer output. SPACE=RAS")
    writer.SetFileVersion(version)
    writer.SetFileTypeToBinary()
    writer.Write()
    read = read_mesh(tmp_path / "a.vtk")
    assert read.volume == pytest.approx(ball().volume) and read.vertices.mean(0) == pytest.approx(
        ball().vertices.mean(0)
    )
