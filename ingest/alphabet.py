"""The copybook that synthetic hands learn from: skeletons of the letters, and words to write."""

from dataclasses import dataclass

import numpy as np

from .arrays import Floats

# Points are "x,y" in tenths of the x-height, y upwards from the baseline. The pen curves through
# them, and turns sharply at one marked "!". Points before ">" are visited only when joining from
# the previous letter. Strokes after "|" are added once the word is written.
_SKELETONS = {
    "a": (
        "1,7 4,10 > 7,9! 4,10 1,7 0,2 2,0 5,3 7,9! 7,3 8,0 10,1",
        "2,8 > 6,10! 2,8 0,3 2,0 5,2 7,7! 8,2 10,0",
        "> 1,8 4,10 7,8 7,3 7,0! 7,4 4,6 0,3 1,0 4,0 7,3! 9,0",
    ),
    "b": (
        "> 0,6 4,13 5,18 3,20 1,16 1,8 1,2 4,0 7,3 7,9! 8,7 10,7",
        "0,9 > 1,20! 1,10 1,0! 2,6 5,10 8,7 7,2 4,0 1,1!",
    ),
    "c": ("1,7 4,10 > 7,8! 4,10 1,7 0,3 3,0 7,1", "2,7 > 6,10! 2,8 0,4 1,1 4,0 7,2"),
    "d": (
        "1,7 4,10 > 7,8! 4,10 1,7 0,2 2,0 5,3 7,10 8,20! 7,10 7,3 8,0 10,1",
        "1,7 > 5,9! 1,7 0,2 3,0 7,3 8,9 6,16 2,19 1,17",
        "2,8 > 6,9! 2,8 0,3 2,0 6,4 10,13 10,19 8,19 7,12 7,3 10,0",
    ),
    "e": (
        "> 0,3 4,5 6,8 4,10 1,8 1,3 3,0 7,1",
        "> 0,5! 4,5 7,7 5,10 1,9 0,4 3,0 7,1",
        "2,8 > 6,10! 3,11 1,8 4,6! 1,4 0,1 3,0 7,2",
    ),
    "f": (
        "> 0,6 4,13 5,18 3,20 2,15 2,4 1,-7 3,-10 5,-6 4,-1 2,2! 7,2",
        "3,12 > 7,18! 5,20 3,17 2,8 2,-7! | 0,9 7,10",
        "3,12 > 7,19! 4,19 3,12 3,0 2,-8 -1,-9 -1,-5 3,2 7,5",
    ),
    "g": (
        "1,7 4,10 > 7,9! 4,10 1,7 0,2 2,0 5,3 7,9! 7,0 6,-7 3,-10 1,-8 4,-3 9,1",
        "2,8 > 7,10! 2,9 0,4 2,1 5,3 7,9! 7,0 7,-6 4,-9 0,-7!",
    ),
    "h": (
        "> 0,6 4,13 5,18 3,20 1,16 1,8 1,0! 3,6 6,10 8,7 8,2 9,0 11,1",
        "0,9 > 1,20! 1,10 0,0! 2,6 5,9 7,7 7,2 9,0",
    ),
    "i": ("0,5 > 2,10! 1,4 2,0 5,1 | 2,15 3,15.5", "0,5 > 1,9! 1,4 2,0 | 2,14 4,16"),
    "j": (
        "0,5 > 3,10! 3,0 2,-7 -1,-10 -3,-8 0,-3 5,1 | 3,15 4,15.5",
        "0,5 > 2,10! 2,0 2,-6 0,-9 -3,-8! | 2,15 3,16",
    ),
    "k": (
        "> 0,6 4,13 5,18 3,20 1,16 1,8 1,0! 2,6 6,10 8,8 6,5 3,5! 6,3 8,0 10,1",
        "0,9 > 1,20! 1,10 1,0! 2,5 7,11! 3,5! 6,2 9,0",
    ),
    "l": ("> 0,5 4,12 5,18 3,20 1,16 1,7 2,1 4,0 6,1", "0,9 > 2,20! 1,10 1,3 2,0 5,1"),
    "m": (
        "> 0,8 2,10 3,7 3,0! 4,6 7,10 9,7 9,0! 10,6 13,10 15,7 15,2 16,0 18,1",
        "0,6 > 1,10! 1,0! 3,6 6,10! 6,1! 9,7 11,9! 11,3 13,0",
        "0,5 > 2,9! 1,3 3,0 6,4 7,9! 7,3 9,0 12,4 13,9! 13,3 15,0",
    ),
    "n": (
        "> 0,8 2,10 3,7 3,0! 4,6 7,10 9,7 9,2 10,0 12,1",
        "0,6 > 1,10! 1,0! 3,7 6,10 8,7 8,0",
        "0,5 > 2,9! 1,1! 4,5 7,9! 7,3 9,0",
    ),
    "o": (
        "1,7 > 4,10! 1,8 0,3 3,0 7,3 7,8 4,10 4,8 7,7 10,8",
        "2,8 > 5,10! 1,8 0,3 3,0 7,2 8,7 5,10 3,9!",
    ),
    "p": (
        "0,5 > 2,11! 1,0 1,-10! 1,0 3,7 6,10 9,7 8,2 5,0 2,1! 6,0 10,1",
        "0,6 > 2,13! 1,2 1,-9! 1,1 3,7 6,10 8,7 8,2 10,0",
    ),
    "q": (
        "1,7 4,10 > 7,9! 4,10 1,7 0,2 2,0 5,3 7,9! 7,0 6,-10! 8,-3 10,1",
        "2,8 > 7,10! 2,9 0,4 2,0 5,3 7,9! 6,-2 7,-10 10,-7 7,0! 11,2",
    ),
    "r": (
        "0,6 > 1,10! 1,0! 2,6 4,10 6,9 8,9",
        "> 0,4 2,11! 4,9 7,9! 6,4 7,0 10,1",
        "0,6 > 1,9! 2,0! 4,7 8,10",
    ),
    "s": (
        "> 0,3 4,11! 5,7 7,3 5,0 1,1! 5,0 8,1",
        "2,7 > 6,9! 3,10 1,8 3,5 6,3 4,0 0,1!",
    ),
    "t": (
        "0,7 > 2,17! 2,8 2,2 4,0 6,1 | -1,11 7,11.5",
        "0,7 > 2,17! 1,8 1,0! 1,4 -1,7! 3,7 7,8",
        "0,8 > 2,18! 2,8 2,0! | -1,12 4,13 10,14",
    ),
    "u": ("0,5 > 1,10! 1,3 3,0 6,3 8,10! 8,3 9,0 11,1", "0,6 > 1,9! 0,3 3,0 6,2 7,9! 8,0"),
    "v": ("> 0,8 2,9 3,4 4,0 7,4 8,10! 9,8 11,8", "> 0,10! 2,5 4,0! 6,6 8,10"),
    "w": (
        "0,5 > 1,10! 1,3 3,0 5,3 6,8! 7,2 9,0 12,4 12,10! 13,8 15,8",
        "> 0,10! 3,0! 6,8! 9,0! 11,6 13,10",
    ),
    "x": (
        "> 0,8 2,10 4,5 6,1 9,1 | 8,10 4,5 0,0",
        "> 0,8 3,10 5,6 3,1 0,0! 4,3 6,8 9,10! 6,8 5,4 7,0 10,1",
    ),
    "y": (
        "0,5 > 1,10! 1,3 3,0 6,3 8,10! 7,0 6,-7 3,-10 1,-8 4,-3 10,1",
        "> 0,10! 2,4 4,1! 8,10! 5,1 2,-7 -1,-9!",
    ),
    "z": (
        "> 0,9! 3,10 7,10! 4,5 0,0! 4,1 8,0",
        "> 0,8 3,10 6,8 5,4 2,2! 6,1 6,-5 3,-10 0,-8 3,-3 9,1",
    ),
}

_COMMON_WORDS = """
    the the the the of of and and to to a in in is it that was for on are as with his they at be
    this from have or by one had not but what all were when we there can an your which their said
    if do will each about how up out them then she many some so these would other into has more
    her two like him see time could no make than first been its who now people my made over did
    down only way find use may water long little very after words called just where most know get
    through back much before good new write our used me man too any day same right look think also
    around another came come work three must because does part even place well such here take why
    things help put years different away again off went old number great tell men say small every
    found still between name should home big give air line set own under read last never us left
    end along while might next sound below saw something thought both few those always show large
    often together asked house world going want school important until form food keep children
    letter dear friend morning evening journey question quite quickly dozen size six expect enjoy
"""

WORDS = tuple(_COMMON_WORDS.split())


@dataclass(frozen=True)
class Allograph:
    """One way to write a letter, as points (x, y) in x-heights. A doubled point is a corner."""

    lead_in: Floats
    body: Floats
    marks: tuple[Floats, ...]


def allographs(letter: str) -> list[Allograph]:
    """The copybook's forms of a lower-case letter."""
    forms = []
    for skeleton in _SKELETONS[letter]:
        lead_in, strokes = skeleton.split(">")
        body, *marks = map(_points, strokes.split("|"))
        forms.append(Allograph(_points(lead_in), body, tuple(marks)))
    return forms


def _points(stroke: str) -> Floats:
    points = []
    for point in stroke.split():
        points += [point.rstrip("!").split(",")] * (1 + point.count("!"))
    return np.array(points, np.float32).reshape(-1, 2) / np.float32(10)
