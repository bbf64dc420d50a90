"""The face going from before surgery to as predicted, and back, as a looping GIF."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from jawplan.errors import FileError
from jawplan.files.atomic import replacing
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.transforms import smoothstep
from jawplan.head.portrait import portrait
from jawplan.osteotomy.plan import Plan
from jawplan.prediction import DISCLAIMER
from jawplan.prediction.face import PredictedFace
from jawplan.progress import Progress, silent
from jawplan.reports.folder import stamp
from jawplan.reports.pictures import shaded

FRAMES, FRAME_MS, PAUSE_MS = 12, 70, 900


def write_animation(plan: Plan, face: PredictedFace, path: Path | str, progress: Progress = silent) -> None:
    """Writes a looping GIF of the face going from before surgery to as predicted, from the front and the right.

    Args:
        plan: the operation.
        face: as predicted from it. Another plan's is refused.
        path: ending in .gif.
        progress: called with the fraction done and the activity.

    Example:
        >>> case = jawplan.demo_case()
        >>> jawplan.write_animation(case.plan, jawplan.Predictor(case).predict(case.plan), "plan.gif")
    """
    if Path(path).suffix.lower() != ".gif":
        raise FileError(path, "is not named as an animation", "give it a name that ends in .gif")
    face.check_plan(plan)
    frames, font = [], ImageFont.load_default(13)
    for number, share in enumerate(smoothstep(np.arange(FRAMES), 0, FRAMES - 1)):
        progress(number / FRAMES, "Drawing the animation")
        surface, colours = portrait(plan.anatomy, face.partly(share))
        scene = SurfaceQueries(surface)
        views = np.hstack([shaded(scene, colours, plan, view) for view in ("Front", "Right")])
        frame = Image.fromarray((255 * np.pad(views, ((0, 44), (0, 0), (0, 0)), constant_values=1)).astype(np.uint8))
        title = "Before surgery" if share == 0 else "Predicted" if share == 1 else f"{share:.0%} of the plan"
        caption = f"{title}\n{DISCLAIMER}"
        ImageDraw.Draw(frame).text((frame.width / 2, frame.height - 22), caption, "#333", font, "mm", align="center")
        frames.append(frame)
    palette = frames[-1].quantize(255)
    frames = [frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames]
    durations = [PAUSE_MS, *[FRAME_MS] * (FRAMES - 2)] * 2
    with replacing(path) as temporary:
        frames[0].save(
            temporary,
            save_all=True,
            append_images=frames[1:] + frames[-2:0:-1],
            duration=durations,
            loop=0,
            comment=stamp(plan),
        )
