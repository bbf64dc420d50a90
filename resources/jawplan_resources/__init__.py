"""What ships with jawplan: the head model, network weights, icons and credits."""

from pathlib import Path

FOLDER = Path(__file__).parent
HEAD_MODEL = FOLDER / "head_model" / "head.safetensors"
DEMO_CASE = FOLDER / "head_model" / "demo.jawplan"
RESPONSE_WEIGHTS = FOLDER / "weights" / "response.safetensors"
TRANSLATOR_WEIGHTS = FOLDER / "weights" / "translator.safetensors"
FONTS = FOLDER / "fonts"
