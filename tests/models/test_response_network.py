import numpy as np
import torch
from scipy.spatial.transform import Rotation

from jawplan_models import response_network as net
from jawplan_models.response_training import Example, load_examples, response_loss, save_examples, train_response
from jawplan_models.training import Settings

SKIN = 600


def scene(side=1.0):
    """A sheet of skin over two segments and the fixed skull."""
    rng, flip = np.random.default_rng(0), np.array([side, 1, 1])

    def sheet(count, depth):
        positions = np.c_[rng.uniform(-40, 40, count), np.full(count, depth), rng.uniform(-40, 40, count)]
        return positions, net.Points(
            positions * flip,
            np.tile((0.6 * side, -0.8, 0), (count, 1)),
            np.zeros(count),
            rng.random((count, net.TRAITS)),
        )

    (_, skin), (at, points) = sheet(SKIN, 0.0), sheet(700, 10.0)
    bone = net.Bone(points, np.ones(700), at[:, 2] > 20, np.ones(700), np.digitize(at[:, 0], (-10, 15)) - 1, 2)
    positions = np.r_[skin.positions, points.positions]
    return positions, net.neighbourhoods_of(positions, SKIN), net.prepare(skin, bone, bone)


def test_the_full_and_compact_responses_give_the_same_displacement():
    rng = np.random.default_rng(1)
    compact, anchors = rng.normal(size=(2, 7, 3, 6)), rng.normal(size=(2, 7, 3)) * 30
    motions = np.stack(
        [
            np.c_[Rotation.from_rotvec(rng.normal(0, 0.1, 3)).as_matrix() - np.eye(3), rng.normal(size=3)]
            for _ in range(2)
        ]
    )
    full = net.expanded(compact, anchors)
    by_drive = np.einsum("spab,spb->pa", compact, net.drive(motions, anchors))
    np.testing.assert_allclose(np.einsum("pask,sk->pa", full, motions.reshape(2, 12)), by_drive, atol=1e-5)
    np.testing.assert_allclose(net.compacted(full, anchors), compact, atol=1e-5)


def test_a_mirrored_example_is_the_example_of_the_mirrored_head():
    (_, neighbourhoods, inputs), (_, _, expected) = scene(), scene(-1.0)
    compact = torch.randn(2, SKIN, 3, 6, generator=torch.Generator().manual_seed(0))
    (_, found), flipped = net.mirrored(neighbourhoods, inputs), net.mirrored_response(compact)
    torch.testing.assert_close(found.features, expected.features, atol=1e-3, rtol=0)
    motion, mirror = (
        np.c_[Rotation.from_rotvec((0.1, 0.2, -0.1)).as_matrix() - np.eye(3), (1, 2, 3)],
        np.diag([-1.0, 1, 1, 1]),
    )

    def moved(response, anchors, motion):
        return np.einsum("spab,spb->pa", response.numpy(), net.drive(np.stack([motion] * 2), anchors.numpy()))

    np.testing.assert_allclose(
        moved(flipped, found.anchors, mirror[:3, :3] @ motion @ mirror),
        moved(compact, inputs.anchors, motion) * (-1, 1, 1),
        atol=1e-4,
    )


def test_training_moves_the_network_from_distance_weights_to_its_target(tmp_path):
    positions, neighbourhoods, inputs = scene()
    target = 0.5 * net.compact_response(None, neighbourhoods, inputs)
    save_examples([Example(torch.tensor(positions), inputs, target)], tmp_path / "examples")
    torch.manual_seed(0)
    network = net.new_network()
    before = response_loss(net.compact_response(network, neighbourhoods, inputs), target)
    train_response(network, load_examples(tmp_path / "examples"), Settings(25, warm_up_steps=3))
    assert response_loss(net.compact_response(network, neighbourhoods, inputs), target) < 0.5 * before
