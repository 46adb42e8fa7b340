"""Telling the lit part of a picture from the padding and the surround about it."""

import cv2
import numpy as np

from odexp.imaging.shapes import Contour, area

_FLAT = 4  # grey levels by which padding may vary
_BLOCK = 48  # lines of padding tested at a time
_JPEG_BLOCK = 16
_CELLS = 160  # along the longer side of the thumbnail
_SMALLEST = 24  # pixels; anything narrower is taken whole
_LIT = 0.11  # of the scene's own brightness, so that exposure doesn't move the edge
_WHITE = np.full(3, 255.0)
_OPENING = cv2.getStructuringElement(cv2.MORPH_RECT, (7, 7))  # wider than the strokes of burnt-in text

Box = tuple[int, int, int, int]
"""Left, top, right and bottom, the last two exclusive."""


def lit_outline(rgb: np.ndarray) -> Contour:
    """The convex outline of what is lit, in the picture's pixel centres. Its extremes lie on pixels' edges."""
    left, top, right, bottom = box = _without_ringing(rgb, _without_padding(rgb))
    content = rgb[top:bottom, left:right]
    hull = _inside_surround(content) if min(content.shape[:2]) >= _SMALLEST else None
    if hull is None:
        return np.array(box)[[[0, 1], [2, 1], [2, 3], [0, 3]]] - 0.5
    return hull + np.array([left, top])


def _without_padding(rgb: np.ndarray) -> Box:
    """Peel off flat grey lines. What is left doesn't depend on the order, so any padding leaves the same content."""
    left, top, right, bottom = whole = (0, 0, rgb.shape[1], rgb.shape[0])
    before = None
    while before != (before := (left, top, right, bottom)):
        top += _flat_lines(rgb[top:bottom, left:right], 0, 1)
        bottom -= _flat_lines(rgb[top:bottom, left:right], 0, -1)
        left += _flat_lines(rgb[top:bottom, left:right], 1, 1)
        right -= _flat_lines(rgb[top:bottom, left:right], 1, -1)
    return before if min(right - left, bottom - top) >= _SMALLEST else whole


def _without_ringing(rgb: np.ndarray, box: Box) -> Box:
    """JPEG ruffles the last block of light padding, which would then pass for something lit."""
    left, top, right, bottom = box
    content = rgb[top:bottom, left:right]
    columns = content.swapaxes(0, 1)
    sides = (
        (rgb[top, :left][-1:], columns),
        (rgb[:top, left][-1:], content),
        (rgb[top, right:][:1], columns[::-1]),
        (rgb[bottom:, left][:1], content[::-1]),
    )
    depths = [0, 0, 0, 0]
    for side, (padding, lines) in enumerate(sides):
        if padding.size and padding.min() > 100 and len(lines) > 4 * _JPEG_BLOCK:
            is_near = np.abs(lines[:_JPEG_BLOCK] - padding.astype(np.int16)) < 32
            depths[side] = int(np.cumprod(is_near.mean(axis=(1, 2)) > 0.9).sum())
    return left + depths[0], top + depths[1], right - depths[2], bottom - depths[3]


def _flat_lines(rgb: np.ndarray, axis: int, direction: int) -> int:
    """How many rows (axis 0) or columns, from the first or the last, are each of one grey."""
    total, done, count = rgb.shape[axis] if rgb.size else 0, 0, 1
    while done < total:
        span = slice(done, done + count) if direction > 0 else slice(max(total - done - count, 0), total - done)
        if axis == 0:
            spread = np.ptp(rgb[span], axis=(1, 2))
        else:
            spread = rgb[:, span].max(axis=0).max(axis=1) - rgb[:, span].min(axis=0).min(axis=1)
        varied = spread[::direction] > _FLAT
        if varied.any():
            return done + int(varied.argmax())
        done, count = done + count, _BLOCK
    return total


def _inside_surround(rgb: np.ndarray) -> Contour | None:
    size = np.array(rgb.shape[1::-1])
    cells = np.maximum(np.round(size * _CELLS / size.max()), 8).astype(int)
    sampled = cv2.resize(rgb, (2 * cells).tolist(), interpolation=cv2.INTER_LINEAR)
    small = cv2.resize(sampled, cells.tolist(), interpolation=cv2.INTER_AREA)
    is_screenshot = _is_coloured_bar(small[0]) or _is_coloured_bar(small[-1])
    if is_screenshot and (box := _photograph_on_screen(rgb, small)):
        left, top, right, bottom = box
        return lit_outline(rgb[top:bottom, left:right]) + np.array([left, top])
    border = np.concatenate([small[0], small[-1], small[:, 0], small[:, -1]])
    page = _outline_against(_WHITE, rgb, small) if np.mean(border.min(axis=1) >= 250) > 0.2 else None
    if page is not None:  # a caption has kept the white from being peeled
        low, high = np.round([page.min(axis=0) + 0.5, page.max(axis=0) + 0.5]).astype(int)
        if (high - low < size).any() and area(page) > 0.97 * (high - low).prod():
            return lit_outline(rgb[low[1] : high[1], low[0] : high[0]]) + low
    surround = _surround_colour(small)
    return None if surround is None else _outline_against(surround, rgb, small)


def _is_coloured_bar(line: np.ndarray) -> bool:
    """Return whether a row is mostly of one flat colour that is neither grey nor dark, as a title bar is."""
    colour = np.sort(line, axis=0)[len(line) // 2].astype(int)
    return bool(colour.max() >= 60 and np.ptp(colour) > _FLAT and np.mean(np.abs(line - colour).max(axis=1) <= 1) > 0.6)


def _photograph_on_screen(rgb: np.ndarray, small: np.ndarray) -> Box | None:
    """Return the box of the largest part of a screenshot that is not flat, unless that is all of it."""
    varied = cv2.morphologyEx(small, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)).max(axis=2) > 1
    textured = cv2.morphologyEx(varied.view(np.uint8), cv2.MORPH_OPEN, np.ones((11, 11), np.uint8), borderValue=0)
    regions, _ = cv2.findContours(textured, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not regions:
        return None
    x, y, width, height = cv2.boundingRect(max(regions, key=cv2.contourArea))
    cell = np.divide(rgb.shape[1::-1], small.shape[1::-1])
    (left, top), (right, bottom) = np.round(np.array([[x, y], [x + width, y + height]]) * cell).astype(int).tolist()
    # The thumbnail's cells reach a little into what lies around, which is flat along each line.
    rows = top + np.flatnonzero(np.ptp(rgb[top:bottom, left:right], axis=1).max(axis=1) > _FLAT)
    if len(rows) < _SMALLEST:
        return None
    columns = left + np.flatnonzero(np.ptp(rgb[rows[0] : rows[-1] + 1, left:right], axis=0).max(axis=1) > _FLAT)
    if len(columns) < _SMALLEST:
        return None
    box = int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1
    return None if box == (0, 0, *rgb.shape[1::-1]) else box


def _outline_against(surround: np.ndarray, rgb: np.ndarray, small: np.ndarray) -> Contour | None:
    distance = cv2.medianBlur(_distance(small, surround), 3)
    level = _scene_level(distance)
    threshold = _LIT * level
    lit = cv2.morphologyEx((distance > threshold).view(np.uint8), cv2.MORPH_OPEN, _OPENING, borderValue=0)
    regions, _ = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not regions:
        return None
    hull = cv2.convexHull(max(regions, key=cv2.contourArea))[:, 0]
    low, high = hull.min(axis=0), hull.max(axis=0)
    if not _is_aperture(hull, distance, level):
        return None

    # The thumbnail's grid would move with the framing, so each side is placed on the picture's own pixels.
    size = np.array(rgb.shape[1::-1])
    cell = size / small.shape[1::-1]
    edges = np.zeros((2, 2), int)
    for axis in (0, 1):
        lines = rgb if axis else rgb.swapaxes(0, 1)
        for side, extreme in enumerate((low[axis], high[axis])):
            along = hull[np.abs(hull[:, axis] - extreme) <= 1, 1 - axis]
            first, last = round(along.min() * cell[1 - axis]), round((along.max() + 1) * cell[1 - axis])
            start, stop = np.clip(np.round((extreme + np.array([-2, 3])) * cell[axis]), 0, size[axis]).astype(int)
            strip = np.ascontiguousarray(lines[start : max(stop, start + 1), first : max(last, first + 1)])
            is_lit = (_distance(strip, surround) > threshold).mean(axis=1) > 0.25
            edges[side, axis] = start + is_lit.sum() if side else stop - is_lit.sum()
    if (edges[1] - edges[0]).min() < _SMALLEST:
        return None
    return (hull - low) / (high - low) * (edges[1] - edges[0]) + edges[0] - 0.5


def _surround_colour(small: np.ndarray) -> np.ndarray | None:
    """A grey that the corners share, or else the colour of those that are far darker than the scene."""
    ends = (slice(2, 7), slice(-7, -2))
    corners = np.median([small[rows, columns].reshape(-1, 3) for rows in ends for columns in ends], axis=1)
    common = np.median(corners, axis=0)
    if np.ptp(common) <= _FLAT and np.sum(np.abs(corners - common).max(axis=1) <= 1) >= 3:
        return common
    levels = corners.max(axis=1)
    scene = _scene_level(_distance(small, np.zeros(3)))
    dark = corners[levels < min(2 * levels.min() + _LIT * scene, 0.5 * scene)]
    return np.median(dark, axis=0) if len(dark) else None


def _distance(rgb: np.ndarray, colour: np.ndarray) -> np.ndarray:
    red, green, blue = cv2.split(cv2.absdiff(np.ascontiguousarray(rgb), (*colour.round(), 0)))
    return np.maximum(np.maximum(red, green), blue)


def _scene_level(distance: np.ndarray) -> float:
    """How far the lit part typically is from the surround, however little of the picture it fills."""
    values = np.sort(distance[::2, ::2], axis=None, kind="stable")
    scene = values[np.searchsorted(values, 0.1 * values[-len(values) // 100 - 1]) :]
    return float(scene[len(scene) // 2])


def _is_aperture(hull: np.ndarray, distance: np.ndarray, level: float) -> bool:
    """A camera's aperture has a sharp edge or a featureless outside. The dim corners of a close-up have neither."""
    outside = cv2.fillConvexPoly(np.ones_like(distance), hull, 0)
    if not outside.any() or np.median(distance[outside > 0]) <= 0.01 * level:
        return True
    steps = cv2.morphologyEx(distance, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
    return bool(np.mean(steps[outside > cv2.erode(outside, None)] > 0.25 * level) > 0.25)
