"""Words and pictures for sites that come without any. They are the same in every run."""

import random
from pathlib import Path
from pydoc_data.topics import topics

from PIL import Image, ImageOps

FERNS = (
    "Bracken", "Lady fern", "Male fern", "Royal fern", "Holly fern", "Ostrich fern",
    "Maidenhair", "Polypody", "Spleenwort", "Tree fern", "Hard fern", "Moonwort",
)  # fmt: skip
_BLOCKS = (" ".join(block.split()) for text in topics.values() for block in text.split("\n\n") if block[:1].isupper())
_PROSE = sorted({block for block in _BLOCKS if len(block) > 250 and not set(block) & set("<>[]{}*_=|\\")})


def paragraphs(subject: str, count: int) -> list[str]:
    """Prose from Python's own help."""
    return random.Random(subject).sample(_PROSE, count)


def fractal(extent: tuple[float, float, float, float], size: tuple[int, int] = (256, 256)) -> Image.Image:
    return ImageOps.colorize(Image.effect_mandelbrot(size, extent, 40), "#aad3df", "#2d5a27", "#f2efe9", midpoint=60)


def illustrated_articles(folder: Path, size: tuple[int, int], length: int) -> list[dict]:
    """One for each fern, with a picture of its own in `folder`."""
    folder.mkdir(exist_ok=True)
    articles = []
    for number, name in enumerate(FERNS):
        left, top, picture = number % 4 * 0.45 - 1.8, number // 4 * 0.4 - 0.9, folder / f"Plate-{number}.jpg"
        fractal((left, top, left + 1.2, top + 1.2 * size[1] / size[0]), size).save(picture)
        articles.append({"title": name, "picture": str(picture), "paragraphs": paragraphs(name, length)})
    return articles
