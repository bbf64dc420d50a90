"""P2P-Conv and CPD beside their peers, on one case's own face, and how both grow with their input."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import torch
from scipy.spatial import KDTree

import jawplan
from jawplan.case.case import Case
from jawplan.geometry.samples import scatter
from jawplan_app.benchmark.plain_p2p_conv import plain_forward
from jawplan_app.benchmark.timing import seconds
from jawplan_models.device import best_device
from jawplan_models.p2p_conv import Neighbourhoods, P2PConv
from jawplan_models.parallel import in_parallel
from jawplan_models.translation import HEAD_SIZE_MM, POINTS

HEADINGS = ("jawplan", "Peer", "Its time", "Times faster", "Agreement")
CPD_POINTS = 20_480
RUSTCPD = {"low_rank": 300, "low_rank_method": "pivoted_cholesky", "k": 10, "max_iterations": 30, "normalize": True}
RUSTCPD_TOLERANCES = {"30 iterations": 0.0, "stopping early": 1e-3}


def _best_of_three(work: Callable[[], object]) -> float:
    return min(seconds(work) for _ in range(3))


def _face_points(case: Case, count: int) -> np.ndarray:
    anatomy = case.anatomy
    face = anatomy.skin.only(np.linalg.norm(anatomy.skin.face_centres - anatomy.landmarks["Sn"], axis=1) < 110)
    return scatter(face, np.sqrt(face.face_areas.sum() / (count + 1)), count).points - anatomy.landmarks["PNS"]


def against_peers(case: Case) -> Iterator[tuple[str, ...]]:
    yield _p2p_conv(_face_points(case, 5 * POINTS))
    template, source = _face_points(case, 2 * CPD_POINTS).reshape(2, -1, 3)
    target = source + 4 * np.sin(source[:, [1, 2, 0]] / 40) + (2, -2, 1.5)
    yield from _cpd(template, target)
    dense = _face_points(case, 20 * CPD_POINTS).reshape(2, -1, 3)
    took = seconds(lambda: jawplan.fit_template(dense[0], dense[1] * 1.03, device=best_device()))
    yield f"CPD, {10 * CPD_POINTS:,} x {10 * CPD_POINTS:,} points", f"{took:.2f} s", "", "", "", ""


@torch.no_grad()
def _p2p_conv(points: np.ndarray) -> tuple[str, ...]:
    torch.manual_seed(0)
    network, clouds = P2PConv(3, 3), torch.tensor(points / HEAD_SIZE_MM, dtype=torch.float32).view(5, POINTS, 3)
    network.output.weight.normal_(std=0.1)

    def ours() -> torch.Tensor:
        return torch.cat(in_parallel(lambda cloud: network(Neighbourhoods.of(cloud.numpy()), cloud[None]), clouds))

    def plain() -> torch.Tensor:
        return torch.stack([plain_forward(network, cloud, cloud) for cloud in clouds])

    own, peer = _best_of_three(ours), _best_of_three(plain)
    agreement = f"outputs differ by {(ours() - plain()).abs().mean() / ours().abs().mean():.0e} of their size"
    return (
        f"P2P-Conv, 5 x {POINTS:,} points",
        f"{own:.2f} s",
        "plain PyTorch",
        f"{peer:.2f} s",
        f"{peer / own:.1f}",
        agreement,
    )


def _cpd(template: np.ndarray, target: np.ndarray) -> Iterator[tuple[str, ...]]:
    tree = KDTree(target)

    def measured(fit: Callable[[], np.ndarray]) -> tuple[float, float]:
        return _best_of_three(fit), tree.query(fit())[0].mean()

    def peer(tolerance: float) -> np.ndarray:
        return import_module("rustcpd").register_deformable(target, template, tolerance=tolerance, **RUSTCPD).points

    took, residual = measured(lambda: jawplan.fit_template(template, target, device=best_device())(template))
    ours = f"CPD, {CPD_POINTS:,} x {CPD_POINTS:,} points", f"{took:.2f} s"
    if not find_spec("rustcpd"):
        yield *ours, "rustcpd", "not installed", "", f"residual {residual:.3f} mm"
        return
    for way, tolerance in RUSTCPD_TOLERANCES.items():
        time, left = measured(partial(peer, tolerance))
        agreement = f"residual {residual:.3f} against {left:.3f} mm"
        yield *ours, f"rustcpd, {way}", f"{time:.2f} s", f"{time / took:.1f}", agreement
