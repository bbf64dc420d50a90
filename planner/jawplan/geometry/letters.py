"""Letters to be raised on what is printed."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

LETTER_MM, RAISED_MM, PIXELS_PER_MM = 2.8, 0.5, 20


def letter_depths(label: str) -> np.ndarray:
    """A picture of millimetres inside the letters' strokes, centred on them."""
    # Capitals stand about three quarters of the font's size.
    font, spaced = ImageFont.load_default(LETTER_MM * PIXELS_PER_MM / 0.75), " ".join(label)
    picture = Image.new("L", (round(font.getlength(spaced)) + PIXELS_PER_MM, round(1.5 * LETTER_MM * PIXELS_PER_MM)))
    ImageDraw.Draw(picture).text((PIXELS_PER_MM / 2, 4), spaced, 255, font, "lt", stroke_width=2)
    inked = np.pad(np.asarray(picture.crop(picture.getbbox())) > 127, PIXELS_PER_MM // 2)
    return (ndimage.distance_transform_edt(inked) - ndimage.distance_transform_edt(~inked)) / PIXELS_PER_MM
