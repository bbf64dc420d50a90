"""Decompresses frames in a child process, because SimpleITK's decoders crash on some corrupt ones and print on others.

The child runs this file as a script, so it imports nothing from jawplan.
"""

import faulthandler
import re
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

import numpy as np
import SimpleITK as sitk

DONE = b"decoded\n"
CORRUPTION = re.compile(rb"premature end|bad huffman|instead of RST", re.IGNORECASE)
"""libjpeg only warns of these, and makes up the pixels."""
SECONDS_PER_FRAME = 60
BUNDLED_FLAG = "--decode-frames"


class Decoder(ExitStack):
    """One child for a whole series, started by the first frame that needs it."""

    def decode(self, dicom: bytes) -> np.ndarray:
        """The pixels of a one-frame DICOM file."""
        (self._folder / "frame.dcm").write_bytes(dicom)
        assert self._child.stdin and self._child.stdout
        self._child.stdin.write(b"\n")
        while not (line := self._child.stdout.readline()).endswith(DONE):
            if not line or CORRUPTION.search(line):
                raise ValueError("a corrupt frame")
        return np.load(self._folder / "frame.npy")

    @cached_property
    def _folder(self) -> Path:
        return Path(self.enter_context(tempfile.TemporaryDirectory()))

    @cached_property
    def _child(self) -> subprocess.Popen[bytes]:
        # A bundled program has no interpreter, and starts itself again instead.
        script = [BUNDLED_FLAG] if getattr(sys, "frozen", False) else ["-P", __file__]
        command = [sys.executable, *script, str(self._folder)]
        child = subprocess.Popen(command, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.enter_context(child)
        self.callback(child.kill)
        return child


def _pixels(folder: Path) -> np.ndarray:
    return sitk.GetArrayFromImage(sitk.ReadImage(str(folder / "frame.dcm"), imageIO="GDCMImageIO"))


def serve(folder: Path) -> None:
    for _ in sys.stdin:
        faulthandler.dump_traceback_later(SECONDS_PER_FRAME, exit=True)
        np.save(folder / "frame.npy", _pixels(folder))
        faulthandler.cancel_dump_traceback_later()
        sys.stdout.buffer.write(DONE)
        sys.stdout.flush()


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
