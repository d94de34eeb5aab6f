"""Runs the JSON of `sotto export --design` in NumPy, as docs/design-export.md defines it.

It knows nothing else of Sotto. Each "type" is one function in the table of its kind, and takes the
JSON object first. Arrays have the repetitions on their first axis, and the machines on the second.
"""

import numpy as np
from scipy import linalg, special, stats


def apply(table, node, *arguments):
    return table[node["type"]](node, *arguments)


def expand_vector(vector, length):
    if isinstance(vector, dict):
        vector = np.repeat(vector["values"], vector["counts"])
    return np.broadcast_to(np.asarray(vector, float), length)


class Context:
    """The design, and the randomness of a batch of repetitions."""

    def __init__(self, design, repetition_count, random):
        self.design = design
        self.dimension = design["dimension"]
        self.repetition_count = repetition_count
        self.random = random
        self.shared = {}

    def get_range(self, window):
        return (window["first"], window["width"]) if window else (0, self.dimension)

    def get_rotation(self, window):
        """A uniformly random orthogonal matrix for each repetition, the same on all machines."""
        first, width = self.get_range(window)
        if first not in self.shared:
            q, r = np.linalg.qr(self.random.normal(size=(self.repetition_count, width, width)))
            self.shared[first] = q * np.sign(np.diagonal(r, axis1=1, axis2=2))[:, None, :]
        return self.shared[first]

    def get_partitions(self, view):
        if "partitions" not in self.shared:
            shape = (self.repetition_count, view["period"], self.dimension)
            ordered = np.broadcast_to(np.arange(self.dimension) % view["value_count"], shape)
            self.shared["partitions"] = self.random.permuted(ordered, axis=2)
        return self.shared["partitions"]

    def draw_bernoulli(self, probabilities):
        return self.random.random(np.shape(probabilities)) < probabilities


# Observations: from raw data to arrays indexed (repetition, machine, observation, coordinate).

def evaluate_cosines(node, points, dimension):
    frequencies = node["first_frequency"] + np.arange(dimension)
    return np.where(frequencies > 0, 2**0.5 * np.cos(np.pi * frequencies * points[..., None]), 1)


def integrate_path(node, increments, dimension):
    """`increments` holds dX on equal intervals of [0, 1]."""
    midpoints = (np.arange(increments.shape[-1]) + 0.5) / increments.shape[-1]
    return increments @ evaluate_cosines(node, midpoints, dimension)


def whiten_rows(node, columns, _dimension):
    """`columns` maps each column's name or index to its values."""
    rows = np.stack([columns[name] for name in node["columns"]], axis=-1)
    return (rows - node["means"]) / node["standard_deviations"] @ np.array(node["whitening"])


OBSERVATIONS = {
    "vector": lambda node, data, dimension: data,
    "symbol": lambda node, data, dimension: data,
    "table_row": whiten_rows,
    "white_noise": integrate_path,
    "regression": lambda node, data, d: data["y"][..., None] * evaluate_cosines(node, data["t"], d),
    "density": evaluate_cosines,
}


def compute_root_counts(node, symbols, dimension):
    counts = (symbols[..., None] == np.arange(dimension)).sum(2, keepdims=True)
    expected = node["sample_size"] * expand_vector(node["null_probabilities"], dimension)
    return 2 * (np.sqrt(counts) - np.sqrt(expected))


REDUCTIONS = {
    "scaled_sum": lambda node, x, d: x.sum(2, keepdims=True) / np.sqrt(node["sample_size"]),
    "root_counts": compute_root_counts,
}

# Scalar functions and mechanisms.

P_VALUE_SCORES = {
    "fisher": lambda node, log_p, log_complement: -log_p,
    "pearson": lambda node, log_p, log_complement: log_complement,
    "mudholkar_george": lambda node, log_p, log_complement: log_complement - log_p,
    "edgington": lambda node, log_p, log_complement: -np.exp(log_p),
    "stouffer": lambda node, log_p, log_complement: -special.ndtri(np.exp(log_p)),
    "log_power": lambda node, log_p, log_complement: node["power"] * log_p,
}

FUNCTIONS = {
    "affine": lambda node, x: node["slope"] * x + node["intercept"],
    "negative_exponential": lambda node, x: -np.exp((x - node["shift"]) / node["divisor"]),
    "negative_p_value": lambda node, x: -special.chdtrc(node["degrees"], x),
    "p_value_score": lambda node, x: apply(
        P_VALUE_SCORES, node["score"],
        np.log(special.chdtrc(node["degrees"], x)), np.log(special.chdtr(node["degrees"], x))),
    "clipped_mean_bias": lambda node, x: (
        1 + node["gain"] * np.clip(x / node["sample_size"], -node["clip"], node["clip"])) / 2,
}


def quantise(node, x, context):
    cuts = node["first_cut"] + node["step"] * np.arange(node["level_count"] - 1)
    is_random = context.random.random(x.shape) < node["random_level_probability"]
    random_levels = context.random.integers(node["level_count"], size=x.shape)
    return np.where(is_random, random_levels, np.searchsorted(cuts, x, side="left"))


def vote_on_signs(node, x, context):
    n, epsilon = node["sample_size"], node["epsilon"]
    lead = np.floor((x / node["clip"] + n + 1) / 2) - n / 2
    initial = 0.5 if n % 2 == 0 else special.expit(-epsilon)
    minority = np.maximum(initial * np.exp(-epsilon * np.floor(abs(lead))), node["min_probability"])
    return context.draw_bernoulli(np.where(lead >= 0, 1 - minority, minority))


MECHANISMS = {
    "identity": lambda node, x, context: x,
    "score": lambda node, x, context: apply(FUNCTIONS, node["function"], x),
    "centred_normal_cdf": lambda node, x, context: special.ndtr(x) - 0.5,
    "sign": lambda node, x, context: x > 0,
    "chi_square_coin": lambda node, x, context: context.draw_bernoulli(
        special.chdtr(node["degrees"], x)),
    "coin_count": lambda node, x, context: context.random.binomial(
        node["trial_count"], special.erf(abs(x) / 2**0.5)),
    "bernoulli": lambda node, x, context: context.draw_bernoulli(
        apply(FUNCTIONS, node["probability"], x)),
    "quantiser": quantise,
    "sign_vote": vote_on_signs,
    "laplace_noise": lambda node, x, context: (
        node["gain"] * x + context.random.laplace(size=x.shape)),
    "gaussian_noise": lambda node, x, context: (
        node["gain"] * x + context.random.normal(size=x.shape)),
}

# Channels: each adds the messages of a group's machines to `totals`, from its first total on.

AGGREGATIONS = {"sum": np.add, "maximum": np.maximum, "log_sum_exp": np.logaddexp}


def compute_features(view, x, context):
    """The features, and the index of the total of each, by machine."""
    first, width = context.get_range(view.get("window"))
    x = x[..., first:first + width]
    if view["type"] == "rotated":
        rotation = context.get_rotation(view.get("window"))
        x = (x.reshape(len(x), -1, x.shape[-1]) @ rotation).reshape(x.shape)
    clip = view.get("clip", np.inf)
    sums = view["scale"] * np.clip(x, -clip, clip).sum(2)
    machines = np.arange(x.shape[1])[:, None]
    if view["type"] == "norm":
        return (sums**2).sum(2, keepdims=True), np.zeros_like(machines)
    per_machine = view["per_machine"]
    indices = (machines * per_machine + np.arange(per_machine)) % view["column_count"]
    if "indices" in view:
        indices = np.array(view["indices"])[indices]
    return sums[:, machines, indices], indices


def send_features(node, x, totals, context):
    features, indices = compute_features(node["view"], x, context)
    messages = node.get("weight", 1.0) * apply(MECHANISMS, node["mechanism"], features, context)
    if node.get("adds_messages"):
        messages, indices = messages.sum(2, keepdims=True), np.zeros_like(indices[:, :1])
    aggregate = AGGREGATIONS[node["aggregation"]]
    for index in np.unique(indices):
        total = aggregate.reduce(messages[:, indices == index], axis=1)
        previous = totals[:, index]
        combined = aggregate(np.nan_to_num(previous), total)
        totals[:, index] = np.where(np.isnan(previous), total, combined)


def add_to_totals(totals, sums):
    totals[:, :sums.shape[1]] = np.nan_to_num(totals[:, :sums.shape[1]]) + sums


def send_clipped_norms(node, x, totals, context):
    d = context.dimension
    norms = (x.sum(2)**2).sum(2, keepdims=True) / x.shape[2]
    statistics = (norms - context.random.chisquare(d, norms.shape)) / np.sqrt(d)
    clipped = np.clip(statistics, -np.array(node["clips"]), node["clips"])
    add_to_totals(totals, (node["gains"] * clipped
                           + context.random.laplace(size=clipped.shape)).sum(1))


def tabulate_blocks(view, context):
    size = view["value_count"] - 1
    offsets = np.arange(context.dimension) - size * np.arange(view["period"])[:, None]
    return np.where((offsets >= 0) & (offsets < size), offsets, size)


def tabulate_signed_blocks(view, context):
    block, offset = np.divmod(np.arange(context.dimension), view["period"])
    return 2 * block + (linalg.hadamard(view["period"])[:, offset] < 0)


# Each gives the value of every symbol in every phase.
SYMBOL_VIEWS = {
    "identity": lambda view, context: np.arange(context.dimension),
    "lookup": lambda view, context: expand_vector(view["values"], context.dimension).astype(int),
    "blocks": tabulate_blocks,
    "signed_blocks": tabulate_signed_blocks,
    "random_partitions": lambda view, context: context.get_partitions(view),
}


def tabulate_view(view, context):
    shape = (context.repetition_count, view["period"], context.dimension)
    return np.broadcast_to(apply(SYMBOL_VIEWS, view, context), shape)


def encode_one_hot(values, count):
    return values[..., None] == np.arange(count)


def get_support_matrix(mechanism):
    """Entry (y, c) tells whether counter c supports the value y."""
    if mechanism["type"] == "hadamard_response":
        return linalg.hadamard(mechanism["counter_count"])[1:mechanism["value_count"] + 1] > 0
    return np.eye(mechanism["value_count"], dtype=bool)


def respond_with_counter(node, values, context):
    """One counter: uniform among those that support the value, or else among the others."""
    support = get_support_matrix(node)
    support_count = support[0].sum()
    counters = np.argsort(~support, axis=1)
    is_supported = context.random.random(values.shape) < node["own_support"]
    ranks = context.random.integers(np.where(is_supported, 0, support_count),
                                    np.where(is_supported, support_count, node["counter_count"]))
    return encode_one_hot(counters[values, ranks], node["counter_count"])


def select_subset(node, values, context):
    is_own = encode_one_hot(values, node["value_count"])
    has_own = context.random.random(values.shape)[..., None] < node["own_support"]
    priorities = np.where(is_own, np.where(has_own, -1, 2), context.random.random(is_own.shape))
    return priorities <= np.sort(priorities)[..., node["index_count"] - 1, None]


SYMBOL_MECHANISMS = {
    "randomised_response": respond_with_counter,
    "hadamard_response": respond_with_counter,
    "subset_selection": select_subset,
    "unary_encoding": lambda node, values, context: context.draw_bernoulli(np.where(
        encode_one_hot(values, node["value_count"]), node["own_support"], node["other_support"])),
}


def decode_blocks(node, values, context):
    """The counts of the decoded symbols, and last that of the aborts."""
    size, machine_count = node["block_size"], node["machines_per_block"]
    values = values[:, :values.shape[1] // machine_count * machine_count]
    values = values.reshape(len(values), -1, 2, machine_count // 2)
    is_kept = (values != size) & (context.random.random(values.shape) < node["keep_probability"])
    first, second = is_kept[:, :, 0], is_kept[:, :, 1]
    succeeds = (first.sum(2) == 1) & ~(first & second).any(2)
    symbols = (first * (size * np.arange(machine_count // 2) + values[:, :, 0])).sum(2)
    d = context.dimension
    return encode_one_hot(np.where(succeeds, symbols, d), d + 1).sum(1)


DECODERS = {"block_decoder": decode_blocks}


def send_symbols(node, symbols, totals, context):
    period = node["view"]["period"]
    repetitions = np.arange(len(symbols))[:, None, None]
    phases = np.arange(symbols.shape[1])[:, None] % period
    values = tabulate_view(node["view"], context)[repetitions, phases, symbols]
    messages = apply(SYMBOL_MECHANISMS, node["mechanism"], values, context)
    if "decoder" in node:
        counts = apply(DECODERS, node["decoder"], messages[:, :, 0].argmax(2), context)
    else:
        counts = np.hstack([messages[:, phase::period].sum((1, 2)) for phase in range(period)])
    add_to_totals(totals, counts)


CHANNELS = {"features": send_features, "symbols": send_symbols, "clipped_norm": send_clipped_norms}

# Statistics.


def count_support(node, totals):
    """The support counts, indexed (repetition, phase, value), and the message counts."""
    period, width = node["view"]["period"], node["mechanism"]["counter_count"]
    counters = totals[:, :period * width].reshape(-1, period, width)
    if node["message_counts"] is None:
        message_counts = counters.sum(2, keepdims=True)
    else:
        message_counts = expand_vector(node["message_counts"], period)[:, None]
    return counters @ get_support_matrix(node["mechanism"]).T, message_counts


def compute_centred_chi_square(node, totals, context):
    counts, n = count_support(node, totals)
    mechanism = node["mechanism"]
    is_value = encode_one_hot(tabulate_view(node["view"], context), mechanism["value_count"])
    null = expand_vector(node["null_probabilities"], context.dimension) @ is_value
    p = mechanism["other_support"] + (mechanism["own_support"] - mechanism["other_support"]) * null
    gaps, variances = counts - n * p, n * p * (1 - p)
    with np.errstate(divide="ignore", invalid="ignore"):
        terms = np.where(variances > 0, (gaps**2 - counts * (1 - 2 * p) - n * p**2) / variances,
                         np.where(abs(gaps) < 0.5, 0, node["impossible_count_term"]))
    total = terms[..., :node["tested_value_count"]].sum((1, 2))
    return np.round(total / node["rounding_step"]) * node["rounding_step"]


def compute_sum_of_squares(node, totals, _context):
    centres, weights = (expand_vector(node[key], totals.shape[1]) for key in ("centres", "weights"))
    return (totals - centres)**2 @ weights


STATISTICS = {
    "total": lambda node, totals, context: totals[:, 0],
    "function_of_total": lambda node, totals, context: apply(
        FUNCTIONS, node["function"], totals[:, 0]),
    "distance": lambda node, totals, context: abs(totals[:, 0] - node["centre"]),
    "sum_of_squares": compute_sum_of_squares,
    "weighted_sum": lambda node, totals, context: (
        totals @ expand_vector(node["weights"], totals.shape[1])),
    "centred_chi_square": compute_centred_chi_square,
    "slice": lambda node, totals, context: apply(
        STATISTICS, node["statistic"], totals[:, node["first"]:node["first"] + node["count"]],
        context),
    "jittered": lambda node, totals, context: (
        apply(STATISTICS, node["statistic"], totals, context)
        * (1 + node["max_relative_jitter"] * context.random.random(len(totals)))),
}

# Estimators.


def invert_clipped_mean(node, totals, machine_counts):
    means = totals / machine_counts
    means = (2 * means - 1 if node["messages_are_bits"] else means) / node["gain"]
    grid, clip = np.linspace(-node["bound"], node["bound"], 4001), node["clip"]

    def integrate_cdf(x):
        return x * stats.norm.cdf(x) + stats.norm.pdf(x)

    expected = clip - integrate_cdf(clip - grid) + integrate_cdf(-clip - grid)
    return np.interp(means, grid if node["data"] == "bernoulli" else expected, grid)


def invert_majority(node, totals, machine_counts):
    n = node["sample_size"]
    shares = (totals + 0.5) / (machine_counts + 1)
    return 2 * special.betaincinv(n // 2 + 1, n - n // 2, shares) - 1


INVERSIONS = {
    "linear": lambda node, totals, counts: totals / (node["divisor"] * counts),
    "probit": lambda node, totals, counts: (
        special.ndtri((totals + 0.5) / (counts + 1)) / np.sqrt(node["sample_size"])),
    "majority": invert_majority,
    "clipped_mean": invert_clipped_mean,
}


def estimate_by_column(node, totals, context):
    counts = expand_vector(node["machine_counts"], totals.shape[1])
    (used,) = np.nonzero(counts)
    estimates = np.zeros((len(totals), context.dimension))
    estimates[:, used] = apply(INVERSIONS, node["inversion"], totals[:, used], counts[used])
    return estimates


def estimate_frequencies(node, totals, context):
    counts, n = count_support(node, totals)
    view, own, other = node["view"], *(node["mechanism"][f"{x}_support"] for x in ("own", "other"))
    frequencies = np.where(n > 0, (counts - n * other) / (np.maximum(n, 1) * (own - other)),
                           1 / view["value_count"])
    if view["type"] == "signed_blocks":
        differences = frequencies[..., ::2] - frequencies[..., 1::2]
        frequencies = differences.transpose(0, 2, 1) @ linalg.hadamard(view["period"])
        frequencies /= view["period"]
    elif view["type"] == "blocks":
        frequencies = frequencies[..., :-1]
    return frequencies.reshape(len(totals), -1)[:, :context.dimension]


ESTIMATORS = {
    "scaled_totals": lambda node, totals, context: node["scale"] * totals,
    "by_column": estimate_by_column,
    "unbiased_frequencies": estimate_frequencies,
}


def project_on_simplex(_node, vectors):
    sums = np.cumsum(-np.sort(-vectors), axis=1)
    shifts = ((sums - 1) / np.arange(1, vectors.shape[1] + 1)).max(1, keepdims=True)
    return np.maximum(vectors - shifts, 0)


PROJECTIONS = {"simplex": project_on_simplex}

# Whole designs. `draw_data(machine_count, sample_size)` returns the raw data of one group.


def compute_totals(draw_data, context):
    design = context.design
    reduction = design.get("sample_reduction")
    # NaN marks a total that has had no message yet.
    totals = np.full((context.repetition_count, design["total_count"]), np.nan)
    for group in design["groups"]:
        data = draw_data(group["machine_count"], (reduction or group)["sample_size"])
        observations = apply(OBSERVATIONS, design["observation"], data, context.dimension)
        if reduction:
            observations = apply(REDUCTIONS, reduction, observations, context.dimension)
        for channel in group["channels"]:
            apply(CHANNELS, channel, observations, totals[:, channel["first_total"]:], context)
    return np.nan_to_num(totals)


def standardize_totals(node, totals, context):
    count = node["total_count"]
    totals = totals[:, node["first_total"]:node["first_total"] + count]
    totals -= expand_vector(node["null_means"], count)
    if directional := node.get("directional_mean"):
        directions = context.get_rotation(directional["window"])[:, :, :count]
        means = directional["linear"] @ directions + directional["cubic"] @ directions**3
        totals -= expand_vector(directional["loadings"], count) * means
    totals *= expand_vector(node["scales"], count)
    totals += expand_vector(node["centres"], count)


def compute_statistics(draw_data, context):
    """Indexed (repetition, component)."""
    totals = compute_totals(draw_data, context)
    for node in context.design.get("standardization", []):
        standardize_totals(node, totals, context)
    return np.stack([apply(STATISTICS, statistic, totals, context)
                     for statistic in context.design["statistics"]], axis=1)


def compute_rejection_probabilities(decision, statistics):
    if "critical_values" in decision:
        rejects = (statistics > np.array(decision["critical_values"], float)).any(1)
        ties = (statistics > np.array(decision["tie_critical_values"], float)).any(1)
    else:
        threshold, tolerance = float(decision["threshold"]), decision["tie_tolerance"]
        rejects = statistics[:, 0] > threshold + tolerance
        ties = statistics[:, 0] >= threshold - tolerance
    return np.where(rejects, 1, ties * decision["tie_probability"])


def compute_estimates(draw_data, context):
    design = context.design
    estimates = apply(ESTIMATORS, design["estimator"], compute_totals(draw_data, context), context)
    if "projection" in design:
        return apply(PROJECTIONS, design["projection"], estimates)
    return estimates
