"""The compiled loops that grow a tree and run it. They share a file because Numba's cache tracks only that.

A patch is one 64-bit word: its corner's position in the flattened channels, under a tag. In training the tag is its
row in a table of labels, whose rows 0 and 1 are all outside and all inside the disc. In detection it is the
position of its label in the edge map.
"""

from typing import Any

import numpy as np
from numba import njit

from odexp.core.lanes import N_LANES, as_floats, count_bits, load, repeat, store, total, where

# In the loops below, arithmetic on conditions takes the place of branches that the processor could not predict.
TAG_SHIFT = np.uint64(36)
POSITION = np.uint64(2**36 - 1)
N_PLAIN_LABELS = 2
MIN_LEAF = 8
RACE_LEAST, RACE_MOST, RACE_SHARE = 32, 384, 6
"""A race has between these numbers of patches from each class: one for every so many in the node."""
RACE_THRESHOLDS, RACE_FINALISTS = 31, 4
FINAL_MOST = 16384
"""The finalists are scored on at most this many patches from each class."""
MOST_RUNS, MOST_RUNS_FROM = 4, 1000
"""A node with so many labels that hold a boundary is summed up by this many runs of 64 labels, and not by one."""
# The power iteration starts from these.
_SCRAMBLED = (np.arange(1, MOST_RUNS * N_LANES + 1) * 40503 % 257).astype(np.uint32)

_compiled = njit(cache=True, nogil=True, error_model="numpy", fastmath=True, no_cfunc_wrapper=True)
# Without a way in from Python, a function compiles in about half the time.
_inner = njit(error_model="numpy", fastmath=True, no_cfunc_wrapper=True, no_cpython_wrapper=True)
_inlined = njit(error_model="numpy", fastmath=True, no_cfunc_wrapper=True, no_cpython_wrapper=True, forceinline=True)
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


@_compiled
def read_labels(
    mask: np.ndarray, tops: np.ndarray, lefts: np.ndarray, is_close: np.ndarray, size: int, first_tag: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the tags of some squares of a mask, and the labels of those that hold a boundary, which are close to it.

    The rows of the mask and of the labels are bits, the lowest first. The mask has two spare bytes after each row.
    """
    tags, labels = np.empty(len(tops), np.uint64), np.zeros((is_close.sum(), (size * size + 31) // 32), np.uint32)
    count = 0
    for i in range(len(tops)):
        top, left = tops[i], lefts[i]
        tags[i] = corner = mask[top, left >> 3] >> (left & 7) & 1
        if not is_close[i]:
            continue
        pending, n_pending, word, differences = 0, 0, 0, 0
        for row in range(top, top + size):
            for column in range(left, left + size, 16):
                y, x, width = u64(row), u64(column >> 3), min(16, left + size - column)
                three_bytes = mask[y, x] | np.int64(mask[y, x + u64(1)]) << 8 | np.int64(mask[y, x + u64(2)]) << 16
                bits = three_bytes >> (column & 7) & (1 << width) - 1
                differences |= bits ^ corner * ((1 << width) - 1)
                pending, n_pending = pending | bits << n_pending, n_pending + width
                labels[count, word] = pending
                if n_pending >= 32:
                    pending, n_pending, word = pending >> 32, n_pending - 32, word + 1
        if n_pending:
            labels[count, word] = pending
        if differences:
            tags[i] = first_tag + count
            count += 1
    return tags, labels[:count]


# Below, labels lie side by side in `n` runs of 64 lanes. Run r of a table's row i is thus `load(table, i * n + r)`.


@_inner
def _gather_labels(patches: np.ndarray, labels: np.ndarray, words: np.ndarray) -> None:
    """Lay the labels of some patches side by side in `words`, whose shape is (n, n_words, 64)."""
    for i in range(len(patches)):
        row = patches[i] >> TAG_SHIFT
        for word in range(labels.shape[1]):
            words[i // N_LANES, word, i % N_LANES] = labels[row, word]


@_inlined
def _differ(words: np.ndarray, run: int, pairs: np.ndarray, k: int) -> Any:
    """Return bit k of 64 labels' binary vectors, which says whether two pixels lie in different regions."""
    a, b, start = pairs[u64(k), 0], pairs[u64(k), 1], run * words.shape[1]
    first, second = load(words, start + (a >> 5)) & 1 << (a & 31), load(words, start + (b >> 5)) & 1 << (b & 31)
    return (first != 0) ^ (second != 0)


@_inlined
def _dot(first: np.ndarray, i: int, second: np.ndarray, j: int, n: int) -> np.float32:
    """Return the dot product of row i of one table and row j of another."""
    sums = repeat(f32(0))
    for run in range(n):
        sums += load(first, i * n + run) * load(second, j * n + run)
    return total(sums)


@_inner
def _centred_products(words: np.ndarray, pairs: np.ndarray, weights: np.ndarray, products: np.ndarray) -> None:
    """Fill in the dot products of the labels' centred binary vectors, from their Hamming distances."""
    n, length = len(words), (len(pairs) + 31) // 32
    vectors, means = np.empty((length, n * N_LANES), np.uint32), np.empty(n * N_LANES, np.float32)
    for word in range(length):
        for run in range(n):
            bits = repeat(u32(0))
            for k in range(32 * word, min(32 * word + 32, len(pairs))):
                bits += bits
                bits = where(_differ(words, run, pairs, k), bits + 1, bits)
            store(vectors, word * n + run, bits)
    for run in range(n):
        mean = repeat(f32(0))
        for row in range(len(products)):
            distances = repeat(u32(0))
            for word in range(length):
                distances += count_bits(load(vectors, word * n + run) ^ vectors[word, row])
            store(products, row * n + run, as_floats(distances))
            mean += as_floats(distances) * weights[row]
        store(means, run, mean)
    grand_mean = _dot(means, 0, weights, 0, n)
    for row in range(len(products)):
        for run in range(n):
            centred = load(means, run) + (means[row] - grand_mean) - load(products, row * n + run)
            store(products, row * n + run, centred * 0.5)


@_inner
def _principal_components(products: np.ndarray, weights: np.ndarray, axes: np.ndarray, scores: np.ndarray) -> int:
    """Fill `axes` and `scores` with a weighted PCA, by power iteration, and return how many components there are.

    Axis c is the sum over i of axes[c, i] times centred vector i, and scores[c] holds the places along it.
    """
    n, largest = len(weights) // N_LANES, f32(0)
    for row in range(len(products)):
        largest = max(largest, products[row, row])
    for c in range(len(axes)):
        for run in range(n):
            store(scores, c * n + run, as_floats(load(_SCRAMBLED, run) * (2 * c + 5) & 255) - 127.5)
        for _ in range(4 if c else 10):
            for run in range(n):
                store(axes, c * n + run, load(scores, c * n + run) * load(weights, run))
            for earlier in range(c):
                overlap = _dot(axes, c, scores, earlier, n)
                for run in range(n):
                    store(axes, c * n + run, load(axes, c * n + run) - load(axes, earlier * n + run) * overlap)
            for run in range(n):
                score = repeat(f32(0))
                for row in range(len(products)):
                    score += load(products, row * n + run) * axes[c, row]
                store(scores, c * n + run, score)
            squared_length = _dot(axes, c, scores, c, n)
            if squared_length <= f32(1e-5) * largest * _dot(axes, c, axes, c, n) + f32(1e-20):  # It is only rounding.
                return c
            scale = f32(1) / np.sqrt(squared_length)
            for place in range(c * n, c * n + n):
                store(axes, place, load(axes, place) * scale)
                store(scores, place, load(scores, place) * scale)
    return len(axes)


@_inner
def _two_means(scores: np.ndarray, weights: np.ndarray, n_steps: int, normal: np.ndarray, heights: np.ndarray) -> None:
    """Run Lloyd's steps, starting from the sign of the first score.

    This fills in the `normal` of the border between the two classes, and the `heights` of the labels above it.
    """
    n, upper_weights = len(weights) // N_LANES, np.empty_like(weights)
    normal[0] = 1
    for run in range(n):
        store(heights, run, load(scores, run))
    for _ in range(n_steps):
        upper, lower = f32(0), f32(0)
        for run in range(n):
            store(upper_weights, run, where(load(heights, run) > 0, load(weights, run), 0))
            upper += total(load(upper_weights, run))
            lower += total(load(weights, run) - load(upper_weights, run))
        if upper == 0 or lower == 0:
            return
        for run in range(n):
            store(heights, run, repeat(f32(0)))
        for c in range(len(scores)):
            moment = _dot(upper_weights, 0, scores, c, n)  # Scores are centred, so the other class has its opposite.
            normal[c], middle = moment / upper + moment / lower, (moment / upper - moment / lower) * f32(0.5)
            for run in range(n):
                store(heights, run, load(heights, run) + (load(scores, c * n + run) - middle) * normal[c])


@_compiled
def classify(
    patches: np.ndarray, labels: np.ndarray, pairs: np.ndarray, n_components: int, n_steps: int, spare: np.ndarray
) -> tuple[np.int64 | int, np.int64 | int]:
    """Part a node's labels into two classes. Return the medoid's row in `labels` and the size of the first class.

    The first class is moved to the front of `patches`. Labels with no boundary are in the second.
    """
    n_mixed = 0
    while n_mixed < len(patches) and patches[n_mixed] >> TAG_SHIFT >= N_PLAIN_LABELS:
        n_mixed += 1
    if n_mixed == 0:
        return 0, 0

    # A large node is summed up by evenly spaced labels. The first stands for all with no boundary, which map to zeros.
    n = MOST_RUNS if n_mixed >= MOST_RUNS_FROM else 1
    count = min(n_mixed + 1, n * N_LANES)
    words = np.zeros((n, labels.shape[1], N_LANES), np.uint32)
    work = np.empty((count + 2 * n_components + 2, n * N_LANES), np.float32)
    weights, heights, products = work[0], work[1], work[2 : 2 + count]
    weights[count:] = 0
    weights[0], spare[0] = 1 - n_mixed / len(patches), 0
    step, weight = n_mixed / (count - 1), n_mixed / (count - 1) / len(patches)
    for i in range(1, count):
        weights[i], spare[i] = weight, patches[u64((i - 0.5) * step)]
    _gather_labels(spare[:count], labels, words)
    _centred_products(words, pairs, weights, products)
    nearest = 1 if n_mixed == len(patches) else 0
    for i in range(nearest + 1, count):
        nearest = i if products[i, i] < products[nearest, nearest] else nearest
    medoid = np.int64(spare[nearest] >> TAG_SHIFT)
    if len(patches) < 2 * MIN_LEAF:
        return medoid, 0

    axes, scores = work[2 + count : 2 + count + n_components], work[2 + count + n_components :]
    n_components = _principal_components(products, weights, axes, scores)
    if n_components == 0:
        return medoid, 0
    border = np.zeros((2, len(pairs)), np.float32)
    normal, pair_weights = border[0], border[1]
    _two_means(scores[:n_components], weights, n_steps, normal, heights)
    plain_height, is_summed_up = heights[0], n_mixed >= N_LANES
    if is_summed_up:  # The border is a plane, so one weight for each pair places all the other labels too.
        for run in range(n):
            blend = repeat(f32(0))
            for c in range(n_components):
                blend += load(axes, c * n + run) * normal[c]
            for k in range(len(pairs)):
                pair_weights[k] += total(where(_differ(words, run, pairs, k), blend, 0))
    n_first, n_second, skipped = u64(0), u64(0), 0 if is_summed_up else 1
    for start in range(0, n_mixed, N_LANES):
        stop = min(start + N_LANES, n_mixed)
        if is_summed_up:
            _gather_labels(patches[start:stop], labels, words)
            height = repeat(plain_height)
            for k in range(len(pairs)):
                height = where(_differ(words, 0, pairs, k), height + pair_weights[k], height)
            store(heights, 0, height)
        for i in range(start, stop):
            second = u64((heights[u64(i - start + skipped)] > 0) == (plain_height > 0))
            patches[n_first] = spare[n_second] = patches[u64(i)]
            n_first, n_second = n_first + (second ^ u64(1)), n_second + second
    for i in range(np.int64(n_second)):
        patches[n_first + u64(i)] = spare[i]
    return medoid, np.int64(n_first)


@_inlined
def _feature(channels: np.ndarray, patch: np.uint64, a: int, b: int) -> np.int64:
    """Return the byte at offset a from a patch's corner, less that at offset b if b isn't negative."""
    position, second = patch & POSITION, b if b >= 0 else a
    return np.int64(channels[position + u64(a)]) - (np.int64(channels[position + u64(second)]) & 255 * (b >= 0))


@_inner
def _race(channels: np.ndarray, patches: np.ndarray, n_first: int, features: np.ndarray, gains: np.ndarray) -> None:
    """Estimate the best Gini gains of up to 64 features side by side. In a node of up to 64 patches they are exact."""
    n_second, is_small = len(patches) - n_first, len(patches) <= N_LANES
    most = N_LANES if is_small else min(max(len(patches) // RACE_SHARE, RACE_LEAST), RACE_MOST)
    few_first, few_second = min(n_first, most), min(n_second, most)
    first_weight, second_weight = n_first / few_first, n_second / few_second
    values = np.zeros((few_first + few_second, N_LANES), np.int16)
    chosen = np.empty(len(values), np.uint64)
    for row in range(len(values)):
        place = (row + 0.5) * first_weight if row < few_first else n_first + (row - few_first + 0.5) * second_weight
        chosen[row] = patches[u64(place)]
    for k in range(len(features)):  # With the patches in the inner loop, more reads wait for the memory at once.
        a, b = features[k, 0], features[k, 1]
        for row in range(len(values)):
            values[row, k] = _feature(channels, chosen[row], a, b)
    low = high = load(values, 0)
    for row in range(len(values)):
        value = load(values, row)
        low, high = where(value > low, low, value), where(value > high, value, high)
    best = repeat(f32(0))
    for k in range(len(values) if is_small else RACE_THRESHOLDS):
        # Even steps in value reach the tails, where the best cut often is if one class is rare.
        thresholds = load(values, k) if is_small else low + (high - low) * (k + 1) // (RACE_THRESHOLDS + 1)
        firsts = seconds = repeat(np.int16(0))
        for other in range(few_first):
            firsts = where(load(values, other) <= thresholds, firsts + 1, firsts)
        for other in range(few_first, len(values)):
            seconds = where(load(values, other) <= thresholds, seconds + 1, seconds)
        left_first = as_floats(firsts) * first_weight
        left = left_first + as_floats(seconds) * second_weight
        right = repeat(f32(len(patches))) - left
        excess = left_first - left * (n_first / len(patches))
        gain = where((left >= MIN_LEAF) & (right >= MIN_LEAF), excess * excess / (left * right + 1e-9), 0)
        best = where(gain > best, gain, best)
    store(gains, 0, best)


@_inner
def _best_threshold(
    channels: np.ndarray, patches: np.ndarray, n_first: int, a: int, b: int, work: np.ndarray
) -> tuple[float, int]:
    """Return one feature's best Gini gain, up to a factor, and its threshold. `work[0]` starts and ends clear."""
    # Each value has a tally: the patches of the second class, plus those of the first shifted by 32 bits.
    first_step, second_step = n_first // FINAL_MOST + 1, (len(patches) - n_first) // FINAL_MOST + 1
    low, high, whole = 510, 0, 0
    for start, stop, step, tally in ((0, n_first, first_step, 1 << 32), (n_first, len(patches), second_step, 1)):
        count = (stop - start + step - 1) // step
        for i in range(count):  # In a loop of their own, many reads can wait for the memory at once.
            work[1, i] = 255 + _feature(channels, patches[u64(start + i * step)], a, b)
        for i in range(count):
            value = work[1, i]
            work[0, u64(value)] += tally
            low, high, whole = min(low, value), max(high, value), whole + tally
    n_values = u64(0)
    for value in range(low, high + 1):
        work[1, n_values] = value
        n_values += u64(work[0, u64(value)] != 0)
    all_firsts, all_seconds = whole >> 32, whole & 0xFFFFFFFF
    count = all_firsts * first_step + all_seconds * second_step
    running, best, best_index = 0, 0.0, 0
    for i in range(np.int64(n_values)):
        running, work[0, u64(work[1, i])] = running + work[0, u64(work[1, i])], 0
        firsts, seconds = running >> 32, running & 0xFFFFFFFF
        left = firsts * first_step + seconds * second_step
        excess = float((firsts * count - all_firsts * left) * first_step)
        is_allowed = (firsts + seconds >= MIN_LEAF) & (firsts + seconds <= all_firsts + all_seconds - MIN_LEAF)
        gain = excess * excess / float(left * (count - left) + (left == count)) * is_allowed
        best, best_index = gain if gain > best else best, i if gain > best else best_index
    return best, (work[1, best_index] + work[1, best_index + 1]) // 2 - 255


@_compiled
def best_split(
    channels: np.ndarray, patches: np.ndarray, n_first: int, features: np.ndarray, work: np.ndarray
) -> tuple[int, int]:
    """Return the row of `features` and the threshold that have the best Gini gain. The row is -1 if none gains.

    The first `n_first` patches are one class. The features race on evenly spaced patches of each class, and only the
    best few go on. `work` is scratch space of (2, FINAL_MOST) zeros.
    """
    gains = np.empty(len(features) + N_LANES, np.float32)
    for start in range(0, len(features), N_LANES):
        _race(channels, patches, n_first, features[start : start + N_LANES], gains[start:])
    best, best_row, best_threshold = 0.0, -1, 0
    for _ in range(min(len(features), 1 if len(patches) <= N_LANES else RACE_FINALISTS)):
        row = 0
        for rival in range(len(features)):
            row = rival if gains[rival] > gains[row] else row
        gains[row] = -1
        gain, threshold = _best_threshold(channels, patches, n_first, features[row, 0], features[row, 1], work)
        if gain > best:
            best, best_row, best_threshold = gain, row, threshold
    return best_row, best_threshold


@_inner
def _partition(channels: np.ndarray, patches: np.ndarray, a: int, b: int, threshold: int, spare: np.ndarray) -> int:
    """Move the patches whose feature is at most the threshold to the front, keeping their order, and count them."""
    for i in range(len(patches)):  # In a loop of their own, the reads don't wait for the moves.
        spare[i] = _feature(channels, patches[i], a, b) > threshold
    n_left, n_right = u64(0), u64(0)
    for i in range(len(patches)):
        patch, right = patches[i], spare[i]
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
    left. A node's draws depend only on the path to it, and its pairs of pixels are a run of `all_pairs`, which must be
    in random order. `patches` is reordered; those whose labels hold a boundary must come first, and they stay first.
    """
    max_depth, n_tried, n_pairs, n_components, n_steps = sizes
    tried, taken = np.empty((n_tried, 3), np.int64), np.zeros(len(features), np.bool_)
    work, spare = np.zeros((2, FINAL_MOST), np.int64), np.empty(len(patches) + 1, np.uint64)
    pending, n_nodes = [(0, 0, len(patches), seed)], 1
    while pending:
        node, start, stop, seed = pending.pop()
        here = patches[start:stop]
        first_pair = np.int64(next_seed(seed, np.int64(0)) % u64(len(all_pairs) - n_pairs + 1))
        pairs = all_pairs[first_pair : first_pair + n_pairs]
        nodes[node, 3], n_first = classify(here, labels, pairs, n_components, n_steps, spare)
        if nodes[node, 4] >= max_depth or n_first == 0 or n_first == len(here):
            continue
        draw_rows(features, next_seed(seed, np.int64(1)), taken, tried)
        row, threshold = best_split(channels, here, n_first, tried, work)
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
