"""Who is learned from and who is left out. Decided by person, before anything is learned, and the same everywhere."""

import csv
from pathlib import Path

LEFT_OUT_EVERY = 5


def openkbp_heads(data: Path, left_out: bool, fold: int = 0) -> list[Path]:
    """One scan for each person. Everything that ships leaves out fold 0."""
    with (data / "openkbp" / "index.csv").open(encoding="utf-8", newline="") as index:
        people = sorted(row["id"] for row in csv.DictReader(index))
    chosen = [person for place, person in enumerate(people) if (place % LEFT_OUT_EVERY == fold) == left_out]
    return [data / "openkbp" / f"{person}.nii.gz" for person in chosen]


def labelled_mandibles(data: Path) -> list[Path]:
    """One for each person: a name that ends in b is a second scan."""
    return [path for path in sorted((data / "mandibles").glob("*.nii.gz")) if not path.name.endswith("b.nii.gz")]


def is_public_data(folder: Path) -> bool:
    return (folder / "openkbp" / "index.csv").is_file()
