"""The compiled loops that grow a tree and run it. They share a file because Numba's cache tracks only that.

A patch is one 64-bit word: its corner's position in the flattened channels, under a tag. In training the tag is its
row in a table of labels, whose rows 0 and 1 are all outside and all inside the disc. In detection it is the
position of its label in the edge map.
"""

from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import intrinsic

# In the loops below, arithmetic on conditions takes the place of branches that the processor could not predict.
TAG_SHIFT = np.uint64(36)
POSITION = np.uint64(2**36 - 1)
N_PLAIN_LABELS = 2
MIN_LEAF = 8
RACE_FROM, RACE_SAMPLE, RACE_FINALISTS = 2048, 384, 3

_compiled = njit(cache=True, nogil=True, error_model="numpy", fastmath=True, no_cfunc_wrapper=True)
# Without a way in from Python, a function compiles in about half the time.
_inner = njit(error_model="numpy", fastmath=True, no_cfunc_wrapper=True, no_cpython_wrapper=True)
f32, u32, u64 = np.float32, np.uint32, np.uint64


@_compiled
def next_seed(seed: np.uint64, step: int) -> np.uint64:
    """Return value number `step` of the SplitMix64 sequence that starts at `seed`."""
    z = seed + u64(step + 1) * u64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> u64(27))) * u64(0x94D049BB133111EB)
    return z ^ (z >> u64(31))


@_compiled
def draw_rows(table: np.ndarray, seed: np.uint64, taken: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` with distinct rows of a two-column table and their numbers, by Floyd's algorithm.

    `taken` is scratch space, which starts and ends clear.
    """
    for k in range(len(out)):
        last = len(table) - len(out) + k
        drawn = np.int64((next_seed(seed, k) >> u64(32)) * u64(last + 1) >> u64(32))
        row = last if taken[drawn] else drawn
        taken[row] = True
        out[k, 0], out[k, 1], out[k, 2] = table[row, 0], table[row, 1], row
    for k in range(len(out)):
        taken[out[k, 2]] = False


@intrinsic
def _count_bits(context: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@_inner
def _locate(pixel: int) -> tuple[np.uint64, np.uint32]:
    """Return the word of a packed label that holds a pixel, and the pixel's bit in that word."""
    return u64(pixel >> 5), u32(1 << (pixel & 31))


@_inner
def _differ(first: np.uint32, first_bit: np.uint32, second: np.uint32, second_bit: np.uint32) -> bool:
    """Return one bit of a label's binary vector, which says whether two pixels lie in different regions."""
    return (u32(first & first_bit) == 0) != (u32(second & second_bit) == 0)


@_inner
def _centred_products(words: np.ndarray, pairs: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Compute the dot products of the labels' centred binary vectors from their Hamming distances."""
    width = len(weights)
    vectors = np.zeros(((len(pairs) + 63) // 64, width), np.uint64)
    for k in range(len(pairs)):
        (a, bit_a), (b, bit_b) = _locate(pairs[k, 0]), _locate(pairs[k, 1])
        for i in range(width):
            vectors[u64(k >> 6), i] |= (
                u64(1) << u64(k & 63) if _differ(words[a, i], bit_a, words[b, i], bit_b) else u64(0)
            )
    products = np.zeros((count + 1, width), np.float32)
    means, grand_mean = products[count], f32(0)
    for row in range(count):
        for word in range(len(vectors)):
            own = vectors[word, row]
            for i in range(width):
                products[row, i] += f32(_count_bits(own ^ vectors[word, i]))
        for i in range(width):
            means[i] += weights[row] * products[row, i]
    for row in range(count):
        grand_mean += weights[row] * means[row]
    for row in range(count):
        shift = means[row] - grand_mean
        for i in range(width):
            products[row, i] = f32(0.5) * (means[i] + shift - products[row, i])
    return products


@_inner
def _principal_components(products: np.ndarray, weights: np.ndarray, axes: np.ndarray, scores: np.ndarray) -> None:
    """Fill `axes` and `scores` with a weighted PCA, by power iteration.

    Axis c is the sum over i of axes[c, i] times centred vector i, and scores[c] holds the places along it.
    """
    count, width = len(products) - 1, len(weights)
    for c in range(len(axes)):
        for i in range(count):
            scores[c, i] = f32((i + 1) * (2 * c + 5) * 40503 % 257) / f32(128) - f32(1)
        for _ in range(4 if c else 10):
            for i in range(width):
                axes[c, i], scores[c, i] = weights[i] * scores[c, i], 0
            for earlier in range(c):
                overlap = f32(0)
                for i in range(width):
                    overlap += axes[c, i] * scores[earlier, i]
                for i in range(width):
                    axes[c, i] -= overlap * axes[earlier, i]
            squared_length = f32(0)
            for row in range(count):
                factor = axes[c, row]
                for i in range(width):
                    scores[c, i] += factor * products[row, i]
                squared_length += factor * factor * products[row, row]
            noise, squared_length = f32(1e-5) * squared_length, f32(0)
            for i in range(width):
                squared_length += axes[c, i] * scores[c, i]
            scale = squared_length ** f32(-0.5) if squared_length > noise + f32(1e-20) else f32(0)
            for i in range(width):
                axes[c, i], scores[c, i] = axes[c, i] * scale, scores[c, i] * scale


@_inner
def _two_means(scores: np.ndarray, weights: np.ndarray, n_steps: int, normal: np.ndarray, heights: np.ndarray) -> None:
    """Run Lloyd's steps, starting from the sign of the first score.

    This fills in the `normal` of the border between the two classes, and the `heights` of the labels above it.
    """
    normal[0], level = 1, f32(0)
    for step in range(n_steps + 1):
        for i in range(len(weights)):
            heights[i] = -level
        for c in range(len(scores)):
            for i in range(len(weights)):
                heights[i] += normal[c] * scores[c, i]
        upper, lower = f32(0), f32(0)
        for i in range(len(weights)):
            upper += weights[i] if heights[i] > 0 else f32(0)
            lower += f32(0) if heights[i] > 0 else weights[i]
        if step == n_steps or upper == 0 or lower == 0:
            return
        level = f32(0)
        for c in range(len(scores)):
            total = f32(0)  # This sums class 1. Scores are centred, so the sum of class 0 is its opposite.
            for i in range(len(weights)):
                total += weights[i] * scores[c, i] if heights[i] > 0 else f32(0)
            normal[c] = total / upper + total / lower
            level += normal[c] * (total / upper - total / lower) * f32(0.5)


@_compiled
def classify(
    patches: np.ndarray, labels: np.ndarray, pairs: np.ndarray, n_components: int, n_steps: int, classes: np.ndarray
) -> tuple[int, int]:
    """Part a node's labels into two classes. Return the medoid's row in `labels` and the size of class 1."""
    mixed, n_mixed = np.empty(len(patches) + 1, np.int64), 0
    for i in range(len(patches)):
        mixed[n_mixed] = i
        n_mixed += (patches[i] >> TAG_SHIFT) >= N_PLAIN_LABELS
    if n_mixed == 0:
        return 0, 0

    # A large node is summed up by evenly spaced labels. The first stands for all with no boundary, which map to zeros.
    width = 32 if n_mixed < 32 else 64 if n_mixed < 1000 else 256
    count = n_mixed + 1 if n_mixed < width else width
    words, sources = np.zeros((labels.shape[1], width), np.uint32), np.empty(count, np.int64)
    work = np.zeros((2 * n_components + 3, width), np.float32)
    weights, heights, blend = work[0], work[1], work[2]
    weights[0], sources[0] = 1 - n_mixed / len(patches), 0
    for i in range(1, count):
        sources[i] = patches[mixed[(2 * i - 1) * n_mixed // (2 * count - 2)]] >> TAG_SHIFT
        weights[i] = n_mixed / (count - 1) / len(patches)
        for word in range(len(words)):
            words[word, i] = labels[sources[i], word]
    products = _centred_products(words, pairs, weights, count)
    medoid = 1 if n_mixed == len(patches) else 0
    for i in range(medoid + 1, count):
        medoid = i if products[i, i] < products[medoid, medoid] else medoid
    if len(patches) < 2 * MIN_LEAF:
        return sources[medoid], 0

    axes, scores = work[3 : 3 + n_components], work[3 + n_components :]
    border = np.zeros((2, len(pairs)), np.float32)
    normal, pair_weights = border[0], border[1]
    _principal_components(products, weights, axes, scores)
    _two_means(scores, weights, n_steps, normal, heights)
    plain_height, n_upper = heights[0], (len(patches) - n_mixed) * (heights[0] > 0)
    for i in range(len(patches)):
        classes[i] = plain_height > 0
    if n_mixed < width:
        for i in range(n_mixed):
            classes[mixed[i]] = heights[i + 1] > 0
            n_upper += heights[i + 1] > 0
        return sources[medoid], n_upper

    # The border is a plane, so one weight for each pair places all the other labels too.
    for c in range(n_components):
        for i in range(width):
            blend[i] += normal[c] * axes[c, i]
    for k in range(len(pairs)):
        (a, bit_a), (b, bit_b) = _locate(pairs[k, 0]), _locate(pairs[k, 1])
        total = f32(0)
        for i in range(width):
            total += blend[i] if _differ(words[a, i], bit_a, words[b, i], bit_b) else f32(0)
        pair_weights[k] = total
    for start in range(0, n_mixed, width):
        chunk = mixed[start : start + width if start + width < n_mixed else n_mixed]
        for i in range(len(chunk)):
            heights[i] = plain_height
            for word in range(len(words)):
                words[word, i] = labels[patches[chunk[i]] >> TAG_SHIFT, word]
        for k in range(len(pairs)):
            (a, bit_a), (b, bit_b) = _locate(pairs[k, 0]), _locate(pairs[k, 1])
            weight = pair_weights[k]
            for i in range(width):
                heights[i] += weight if _differ(words[a, i], bit_a, words[b, i], bit_b) else f32(0)
        for i in range(len(chunk)):
            classes[chunk[i]] = heights[i] > 0
            n_upper += heights[i] > 0
    return sources[medoid], n_upper


@_inner
def _best_threshold(
    channels: np.ndarray, patches: np.ndarray, tallies: np.ndarray, a: int, b: int, work: np.ndarray
) -> tuple[float, int]:
    """Return one feature's best Gini gain, up to a factor, and its threshold. `work[0]` starts and ends clear.

    A patch's tally is its weight, plus that weight shifted by 32 bits if it is of class 1.
    """
    first, second, keep = u64(a), u64(b if b >= 0 else a), 255 * (b >= 0)
    low, high, total = 510, 0, 0
    for i in range(len(patches)):
        position = patches[i] & POSITION
        work[1, i] = 255 + np.int64(channels[position + first]) - (np.int64(channels[position + second]) & keep)
    for i in range(len(patches)):
        value = work[1, i]
        work[0, u64(value)] += tallies[i]
        low, high, total = value if value < low else low, value if value > high else high, total + tallies[i]
    n_values = u64(0)
    for value in range(low, high + 1):
        work[1, n_values] = value
        n_values += u64(work[0, u64(value)] != 0)
    count, n_upper = total & 0xFFFFFFFF, total >> 32
    running, best, best_index = 0, 0.0, 0
    for i in range(np.int64(n_values)):
        running, work[0, u64(work[1, i])] = running + work[0, u64(work[1, i])], 0
        left, right = running & 0xFFFFFFFF, count - (running & 0xFFFFFFFF)
        excess = float((running >> 32) * count - n_upper * left)
        gain = excess * excess / float(left * right + (right == 0)) * ((left >= MIN_LEAF) & (right >= MIN_LEAF))
        best, best_index = gain if gain > best else best, i if gain > best else best_index
    return best, (work[1, best_index] + work[1, best_index + 1]) // 2 - 255


@_compiled
def best_split(
    channels: np.ndarray, patches: np.ndarray, classes: np.ndarray, n_upper: int, features: np.ndarray, work: np.ndarray
) -> tuple[int, int]:
    """Return the row of `features` and the threshold that have the best Gini gain. The row is -1 if none gains.

    In a large node the features first race on evenly spaced patches of each class, and only the best few go on.
    `work` is scratch space of (2, patches + 512) zeros.
    """
    tallies, places = np.empty(len(patches), np.int64), np.zeros(len(features), np.int64)
    if len(patches) >= RACE_FROM:
        strides = ((len(patches) - n_upper) // RACE_SAMPLE + 1, n_upper // RACE_SAMPLE + 1)
        few, n_few, waits = np.empty(2 * RACE_SAMPLE + 2, np.uint64), 0, np.zeros(2, np.int64)
        for i in range(len(patches)):
            side = np.int64(classes[i])
            if waits[side] == 0:
                few[n_few], tallies[n_few], waits[side] = patches[i], strides[side] * (1 + (side << 32)), strides[side]
                n_few += 1
            waits[side] -= 1
        gains = np.empty(len(features), np.float64)
        for row in range(len(features)):
            gains[row] = _best_threshold(channels, few[:n_few], tallies, features[row, 0], features[row, 1], work)[0]
            for rival in range(row):
                places[row if gains[rival] >= gains[row] else rival] += 1
    for i in range(len(patches)):
        tallies[i] = 1 + (np.int64(classes[i]) << 32)
    best, best_row, best_threshold = 0.0, -1, 0
    for row in range(len(features)):
        if places[row] < RACE_FINALISTS:
            gain, threshold = _best_threshold(channels, patches, tallies, features[row, 0], features[row, 1], work)
            if gain > best:
                best, best_row, best_threshold = gain, row, threshold
    return best_row, best_threshold


@_inner
def _partition(channels: np.ndarray, patches: np.ndarray, a: int, b: int, threshold: int, spare: np.ndarray) -> int:
    """Move the patches whose feature is at most the threshold to the front, keeping their order, and count them."""
    n_left, n_right = u64(0), u64(0)
    first, second, keep = u64(a), u64(b if b >= 0 else a), 255 * (b >= 0)
    for i in range(len(patches)):
        patch = patches[i]
        position = patch & POSITION
        right = u64(np.int64(channels[position + first]) - (np.int64(channels[position + second]) & keep) > threshold)
        patches[n_left] = spare[n_right] = patch
        n_left, n_right = n_left + (right ^ u64(1)), n_right + right
    for i in range(np.int64(n_right)):
        patches[n_left + u64(i)] = spare[i]
    return np.int64(n_left)  # type: ignore[return-value]


@_compiled
def grow(
    channels: np.ndarray,
    patches: np.ndarray,
    labels: np.ndarray,
    features: np.ndarray,
    all_pairs: np.ndarray,
    sizes: tuple[int, int, int, int, int],
    seed: np.uint64,
    nodes: np.ndarray,
) -> int:
    """Grow a tree into `nodes`, which starts as zeros, and return the number of nodes.

    A node is a row of (left child or 0, row in `features`, threshold, medoid, depth), and the right child follows the
    left. A node's draws depend only on the path to it. `patches` is reordered.
    """
    max_depth, n_tried, n_pairs, n_components, n_steps = sizes
    tried, pairs = np.empty((n_tried, 3), np.int64), np.empty((n_pairs, 3), np.int64)
    taken, work = np.zeros(len(features) + len(all_pairs), np.bool_), np.zeros((2, len(patches) + 512), np.int64)
    classes, spare = np.zeros(len(patches), np.bool_), np.empty(len(patches), np.uint64)
    pending, n_nodes = [(0, 0, len(patches), seed)], 1
    while pending:
        node, start, stop, seed = pending.pop()
        here = patches[start:stop]
        draw_rows(all_pairs, next_seed(seed, np.int64(0)), taken, pairs)
        nodes[node, 3], n_upper = classify(here, labels, pairs, n_components, n_steps, classes)
        if nodes[node, 4] >= max_depth or n_upper == 0 or n_upper == len(here):
            continue
        draw_rows(features, next_seed(seed, np.int64(1)), taken, tried)
        row, threshold = best_split(channels, here, classes, n_upper, tried, work)
        if row < 0:
            continue
        middle = start + _partition(channels, here, tried[row, 0], tried[row, 1], threshold, spare)
        nodes[node, 0], nodes[node, 1], nodes[node, 2] = n_nodes, tried[row, 2], threshold
        nodes[n_nodes, 4] = nodes[n_nodes + 1, 4] = nodes[node, 4] + 1
        pending.append((n_nodes + 1, middle, stop, next_seed(seed, np.int64(3))))
        pending.append((n_nodes, start, middle, next_seed(seed, np.int64(2))))
        n_nodes += 2
    return n_nodes


@_compiled
def vote(
    channels: np.ndarray,
    patches: np.ndarray,
    offsets: np.ndarray,
    tree: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    label_offsets: np.ndarray,
    votes: np.ndarray,
) -> None:
    """Send all patches down a tree together, and add their leaves' edge pixels to `votes`. `patches` is reordered."""
    child, feature, threshold, edge_starts, edge_pixels = tree
    spare, pending, n_pending = np.empty(len(patches), np.uint64), np.empty((len(patches), 3), np.int64), 1
    pending[0, 0], pending[0, 1], pending[0, 2] = 0, 0, len(patches)
    while n_pending:
        n_pending -= 1
        node, start, stop = pending[n_pending, 0], pending[n_pending, 1], pending[n_pending, 2]
        while child[node]:
            a, b, left = offsets[feature[node], 0], offsets[feature[node], 1], np.int64(child[node])
            middle = start + _partition(channels, patches[start:stop], a, b, np.int64(threshold[node]), spare)
            if start < middle < stop:
                pending[n_pending, 0], pending[n_pending, 1], pending[n_pending, 2] = left + 1, middle, stop
                n_pending += 1
            node, stop = (left, middle) if start < middle else (left + 1, stop)
        pixels = edge_pixels[edge_starts[node] : edge_starts[node + 1]]
        for i in range(start, stop if len(pixels) else start):
            corner = patches[i] >> TAG_SHIFT
            for k in range(len(pixels)):
                votes[corner + label_offsets[pixels[k]]] += 1
