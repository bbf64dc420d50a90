"""The 3D view, and what the mouse does in it."""

import sys

# A GPU build of torch may load Triton, whose own LLVM crashes beside the one in Mesa's OpenGL. jawplan never needs it.
sys.modules.setdefault("triton", None)  # type: ignore[arg-type]
