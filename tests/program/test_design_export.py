"""`sotto export --design`: NumPy reproduces size, power and risk from the JSON alone."""

import copy
import json
import shutil

import design_interpreter as interpreter
import h5py
import numpy as np
import pilots
import pytest
from conftest import PROGRAM, Sotto
from runs import simulated

REPETITIONS = 8000
BATCH_SIZE = 1000
MAX_Z_SCORE = 4

NULL = np.array([5, 4, 3, 3, 2, 2, 1]) / 20
ALTERNATIVE = np.array([2, 4, 5, 2, 3, 1, 3]) / 20
PILOT = pilots.skewed(400, 3)
PILOT_NAMES = ["weight", 'größe "cm"', "age\\years"]
PILOT_EFFECTS = np.array([0.1, -0.15, 0.05]) * PILOT.std(0)
PATH_STEPS = 12


def evaluate_signal(points):
    """A function of unit length."""
    return 2**0.5 * (0.6 * np.cos(np.pi * points) + 0.8 * np.cos(3 * np.pi * points))


@pytest.fixture
def inputs(sotto):
    def quote(name):
        return '"' + name.replace('"', '""') + '"'

    def write_column(name, values):
        np.savetxt(sotto.directory / name, values, "%.17g")

    write_column("q.csv", NULL)
    write_column("p.csv", ALTERNATIVE)
    write_column("curve.csv", evaluate_signal((np.arange(PATH_STEPS) + 0.5) / PATH_STEPS))
    # The log likelihood ratios are w, 0 and -w, so rounding splits the statistic's ties.
    write_column("q3.csv", [0.3, 0.25, 0.45])
    write_column("p3.csv", [0.45, 0.25, 0.3])
    (sotto.directory / "sizes.csv").write_text("samples,count\n1,7\n3,4\n12,2\n")
    (sotto.directory / "bits.csv").write_text("samples,bits,count\n1,1,9\n4,2,3\n2,7,3\n9,3,1\n")
    (sotto.directory / "epsilons.csv").write_text("samples,epsilon,count\n2,4,6\n8,1,3\n3,0.5,5\n")
    names = list(map(quote, PILOT_NAMES))
    pilots.save(sotto, PILOT, names=names)
    (sotto.directory / "effects.csv").write_text("name,effect\n" + "".join(
        f"{name},{float(effect)!r}\n" for name, effect in zip(names, PILOT_EFFECTS)))


def export_designs(sotto, file="out.h5"):
    def reject_constant(name):
        raise ValueError(f"{name} is not JSON")

    return json.loads(sotto("export", "--design", file).stdout, parse_constant=reject_constant)


def run_and_export(sotto, study, *options):
    sotto("run", *study.split(), *options, "-o", "out.h5", "--overwrite", "-q")
    return export_designs(sotto)


def make_data_source(sotto, parameters, context, has_signal):
    """The true parameter of each repetition, and a function that draws a group's raw data."""
    random, count, d = context.random, context.repetition_count, context.dimension
    model = parameters["model"]
    rho = parameters.get("rho", 0) if has_signal else 0
    if model in ("discrete", "two-distributions"):
        keys = ("null_file", "signal_file") if model == "discrete" else ("q_file", "p_file")
        pmf = np.loadtxt(sotto.directory / parameters[keys[has_signal]])
        return pmf, lambda m, n: random.choice(d, (count, m, n), p=pmf)
    if model == "resample":
        shift = rho * PILOT_EFFECTS / np.linalg.norm(pilots.whitened(PILOT, PILOT_EFFECTS)[1])

        def draw_columns(m, n):
            rows = PILOT[random.integers(len(PILOT), size=(count, m, n))] + shift
            return dict(zip(PILOT_NAMES, np.moveaxis(rows, -1, 0)))

        return None, draw_columns
    if model == "white-noise":
        drift = rho * evaluate_signal((np.arange(PATH_STEPS) + 0.5) / PATH_STEPS) / PATH_STEPS
        return None, lambda m, n: random.normal(drift, PATH_STEPS**-0.5, (count, m, n, PATH_STEPS))
    if model == "regression":
        def draw_pairs(m, n):
            is_fixed = context.design["observation"]["points"] == "fixed"
            t = (np.arange(n) + 0.5) / n if is_fixed else random.random((count, m, n))
            return {"t": t, "y": random.normal(rho * evaluate_signal(t), 1, (count, m, n))}

        return None, draw_pairs
    if model == "density":
        edges = np.linspace(0, 1, 1001)
        cdf = np.r_[0, np.cumsum(1 + rho * evaluate_signal(edges[1:] - 5e-4))] / 1000
        return None, lambda m, n: np.interp(random.random((count, m, n)), cdf, edges)
    means = rho / d**0.5 * random.choice([-1, 1], (count, 1, 1, d))
    if model == "product-bernoulli":
        return means[:, 0, 0], lambda m, n: np.where(
            2 * random.random((count, m, n, d)) < 1 + means, 1.0, -1.0)
    assert model == "normal-means"
    return means[:, 0, 0], lambda m, n: means + random.standard_normal((count, m, n, d))


def generate_batches(sotto, parameters, design, has_signal, repetition_count=REPETITIONS):
    random = np.random.default_rng(int(has_signal))
    for _ in range(repetition_count // BATCH_SIZE):
        context = interpreter.Context(design, BATCH_SIZE, random)
        yield context, *make_data_source(sotto, parameters, context, has_signal)


def measure_rejection_rate(sotto, cell, design, has_signal):
    return np.mean([
        interpreter.compute_rejection_probabilities(
            cell["decision"], interpreter.compute_statistics(draw_data, context))
        for context, _, draw_data in generate_batches(sotto, cell["parameters"], design, has_signal)
    ])


def compute_z_score(rate, expected, other_repetition_count):
    variance = max(expected * (1 - expected), 1e-3) * (1 / REPETITIONS + 1 / other_repetition_count)
    return abs(rate - expected) / variance**0.5


def compute_z_scores(sotto, cell, design):
    results = cell["results"]
    return [compute_z_score(measure_rejection_rate(sotto, cell, design, name == "power"),
                            results[name], results["repetitions"]) for name in ("size", "power")]


def list_types(node):
    if isinstance(node, list):
        return set().union(*map(list_types, node))
    if not isinstance(node, dict):
        return set()
    return {node.get("type")} | list_types(list(node.values()))


SMALL = "m=11 n=2 d=3"
SYMBOLS = "model=discrete null_file=q.csv signal_file=p.csv alternative=file"
PAIR = "model=two-distributions q_file=q.csv p_file=p.csv"
CURVE = "alternative=file signal_file=curve.csv"
TABLE = "model=resample data_file=pilot.csv outcomes_file=effects.csv reweight=none"


# A study, and types that its designs must contain.
TESTS = [
    (f"{SMALL} protocol=pooled,rotated-stouffer,directional-stouffer,directional-edgington rho=0.8",
     "identity centred_normal_cdf distance rotated"),
    (f"{SMALL} protocol=single-machine,chi-square-sum,fisher,pearson,mudholkar-george,edgington,"
     "stouffer,tippett,bonferroni,coin-vote rho=1.2",
     "fisher pearson mudholkar_george edgington stouffer negative_p_value chi_square_coin"),
    (f"{SMALL} protocol=e-product,e-mean prior_variance=1.5 rho=1.5", "affine"),
    (f"{SMALL} protocol=generalised-mean mean_power=-2,0,1.5 rho=1",
     "log_power negative_exponential"),
    (f"{SMALL} protocol=rotated-signs,coordinate-signs bits=2 rho=1", "sign sum_of_squares"),
    (f"{SMALL} protocol=coin-count,signs-and-count bits=6 rho=0.8", "coin_count slice"),
    ("m=3 n=2 d=8 protocol=coordinate-signs bits=4 rho=4 alpha=0.2", "sign"),
    (f"{SMALL} protocol=rotated-laplace,coordinate-laplace,rotated-gaussian,coordinate-gaussian "
     "epsilon=12 delta=0.1 clip=0.8 coordinates=2 rho=1.3", "laplace_noise gaussian_noise"),
    (f"{SMALL} protocol=coordinate-laplace privacy_unit=machine epsilon=4 clip=1 rho=1.5",
     "scaled_sum"),
    ("m=6 n=2 d=2 protocol=clipped-norm epsilon=60 signal_bound=1.5 rho=1.5", "clipped_norm"),
    ("protocol=tuned-bits m=6 n=2 d=24 bits=3 rho=1.4", "quantiser norm"),
    ("protocol=tuned-bits m=50 n=1 d=3 bits=7 rho=0.4", "quantiser coordinates"),
    ("protocol=tuned-private m=20 n=1 d=6 epsilon=2 rho=1.8", "quantiser norm"),
    ("protocol=tuned-private m=40 n=5,6 d=2 epsilon=0.3 rho=1.3 randomness=local", "sign_vote"),
    ("machines_file=sizes.csv d=3 protocol=pooled,fisher,tippett,generalised-mean,coin-vote,"
     "directional-stouffer rho=0.8", "total sum_of_squares"),
    ("machines_file=bits.csv d=5 protocol=rotated-signs,coordinate-signs,signs-and-count,"
     "tuned-bits rho=1.1", "coin_count quantiser"),
    ("machines_file=epsilons.csv d=3 protocol=coordinate-laplace,tuned-private rho=1.5",
     "laplace_noise"),
    (f"{SYMBOLS} m=50 n=1 bits=2 epsilon=2 protocol=pooled,symbol-blocks,domain-compression,"
     "randomised-response,rappor,optimised-unary,hadamard-response,raptor",
     "blocks random_partitions unary_encoding hadamard_response centred_chi_square"),
    (f"{SYMBOLS} m=200 n=1 bits=2 protocol=simulate-and-infer", "block_decoder"),
    (f"{SYMBOLS} m=5 n=12 bits=3 protocol=pooled,fisher,coordinate-signs", "root_counts"),
    (f"{SYMBOLS} m=60 n=1 bits=1 epsilon=2 protocol=tuned-bits,tuned-private", "symbols"),
    (f"{PAIR} m=12 n=1 bits=2 epsilon=3 protocol=pooled,scheffe,best-channel",
     "lookup weighted_sum"),
    ("model=two-distributions q_file=q3.csv p_file=p3.csv m=6 n=3 protocol=pooled", "weighted_sum"),
    (f"model=white-noise,regression,density design=fixed,random {CURVE} m=6 n=5 d=4 bits=3 "
     "protocol=coordinate-signs rho=0.45", "white_noise regression density"),
    (f"model=white-noise {CURVE} m=12 n=1 d=8 levels=3 smoothness=1 radius=9 bits=2 epsilon=9 "
     "protocol=pooled,rotated-signs,coordinate-laplace rho=1.4", "jittered"),
    (f"{TABLE} m=8 n=4 bits=2 epsilon=4 clip=1 protocol=pooled,coordinate-signs,rotated-laplace "
     "rho=0.5", "table_row"),
    (f"{TABLE} m=30 n=1 bits=6 protocol=rotated-signs,signs-and-count,coin-vote rho=0.8",
     "rotated"),
    (f"{TABLE} machines_file=epsilons.csv protocol=tuned-private rho=0.8", "table_row"),
    (f"model=density {CURVE} m=40 n=3 d=4 levels=2 smoothness=1 radius=9 bits=2 "
     "protocol=rotated-signs rho=0.45", "jittered"),
]


@pytest.mark.parametrize("study, types", TESTS, ids=range(len(TESTS)))
def test_numpy_reproduces_size_and_power(sotto, inputs, study, types):
    exported = run_and_export(sotto, study, "repetitions=20000")
    assert set(types.split()) <= list_types(exported["designs"])
    checked = set()
    for cell in exported["cells"]:
        assert cell["results"]["status"] == "ok"
        design = exported["designs"][cell["design"]]
        assert not design["has_custom_code"]
        if (rule := (cell["design"], cell["decision"]["threshold"])) in checked:
            continue
        checked.add(rule)
        # Otherwise a test that ignores its data could pass.
        assert cell["results"]["power"] > cell["results"]["size"] + 0.04, cell
        assert cell["decision"]["threshold"] == cell["results"]["threshold"]
        assert max(compute_z_scores(sotto, cell, design)) < MAX_Z_SCORE, cell


@pytest.mark.parametrize("seed", range(12))
def test_numpy_reproduces_designs_for_random_machines(sotto, seed):
    random = np.random.default_rng(seed)
    (sotto.directory / "sites.csv").write_text("samples,bits,epsilon,count\n" + "".join(
        f"{random.integers(1, 7)},{random.integers(1, 9)},{random.uniform(1, 8):.2f},"
        f"{random.integers(1, 6)}\n" for _ in range(random.integers(1, 5))))
    protocol = ["tuned-bits", "tuned-private", "signs-and-count", "rotated-signs"][seed % 4]
    exported = run_and_export(sotto, f"machines_file=sites.csv protocol={protocol} rho=1.2",
                              f"d={random.integers(1, 8)}", f"alpha={random.uniform(0.02, 0.3)}")
    (cell,), (design,) = exported["cells"], exported["designs"]
    assert max(compute_z_scores(sotto, cell, design)) < MAX_Z_SCORE, cell


RISKS = [
    ("m=11 n=3 d=3 rho=0.6 bits=2 epsilon=6 delta=0.1 "
     "protocol=pooled,coordinate-signs,coordinate-laplace,coordinate-gaussian",
     "scaled_totals probit linear"),
    ("m=2 n=3 d=5 rho=1.5 bits=2 protocol=coordinate-signs loss_power=1", "by_column"),
    ("model=normal-means,product-bernoulli m=20 n=1,12 d=2 rho=0.7 epsilon=1.5 bits=1 "
     "protocol=tuned-private,coordinate-signs", "clipped_mean clipped_mean_bias majority"),
    (f"{SYMBOLS} m=60 n=1 bits=2 epsilon=1 projection=none protocol=symbol-blocks,"
     "simulate-and-infer,subset-selection,recursive-hadamard,hadamard-response",
     "subset_selection signed_blocks unbiased_frequencies"),
    (f"{SYMBOLS} m=30 n=1 epsilon=1 protocol=rappor", "simplex"),
]


@pytest.mark.parametrize("study, types", RISKS, ids=range(len(RISKS)))
def test_numpy_reproduces_risk(sotto, inputs, study, types):
    exported = run_and_export(sotto, study, "question=risk", "repetitions=10000")
    assert set(types.split()) <= list_types(exported["designs"])
    for cell in exported["cells"]:
        assert cell["decision"] is None
        parameters, design = cell["parameters"], exported["designs"][cell["design"]]
        losses = np.concatenate([
            (abs(interpreter.compute_estimates(draw_data, context) - truth)
             ** parameters["loss_power"]).sum(1)
            for context, truth, draw_data in generate_batches(sotto, parameters, design, True, 4000)
        ])
        error = losses.std() * (1 / len(losses) + 1 / cell["results"]["repetitions"])**0.5
        assert abs(losses.mean() - cell["results"]["risk"]) < MAX_Z_SCORE * error, cell


def test_tuned_bits_has_size_alpha_by_its_json_and_by_its_sentence(sotto):
    exported = run_and_export(sotto, "protocol=tuned-bits m=500 n=10 d=12 bits=2 rho=0.1")
    (cell,), (design,) = exported["cells"], exported["designs"]
    assert cell["results"]["design"].endswith(
        "sum of (total - 0.5 k)^2 / k over the totals, where k machines add to a total")
    # Each message is a fair bit under the null, so the totals are binomial.
    view = design["groups"][0]["channels"][0]["view"]
    counts = np.bincount(np.arange(500 * view["per_machine"]) % view["column_count"])
    totals = np.random.default_rng(0).binomial(counts, 0.5, (REPETITIONS, len(counts)))
    by_sentence = ((totals - 0.5 * counts)**2 / counts).sum(1)
    by_json = interpreter.apply(interpreter.STATISTICS, design["statistics"][0], totals, None)
    assert np.allclose(by_json, by_sentence, rtol=1e-14, atol=0)

    def compute_size(statistics):
        return interpreter.compute_rejection_probabilities(
            cell["decision"], statistics[:, None]).mean()

    assert compute_z_score(compute_size(by_json), 0.05, 10000) < MAX_Z_SCORE
    assert compute_size(by_sentence / 0.25) > 0.6


def test_skewed_data_need_the_exported_standardization(sotto, inputs):
    exported = run_and_export(sotto, f"{TABLE} m=300 n=1 bits=2 protocol=rotated-signs rho=0.15")
    (cell,), (design,) = exported["cells"], exported["designs"]
    assert max(compute_z_scores(sotto, cell, design)) < MAX_Z_SCORE
    del design["standardization"][0]["directional_mean"]
    assert compute_z_scores(sotto, cell, design)[0] > MAX_Z_SCORE


def test_a_sentence_mentions_the_centring_of_its_totals(sotto, inputs):
    exported = run_and_export(sotto, f"{TABLE} machines_file=bits.csv protocol=coordinate-signs "
                                     "repetitions=200")
    assert exported["designs"][0]["standardization"]
    assert "first centred" in exported["cells"][0]["results"]["design"]


def test_wrong_constants_are_detected(sotto, inputs):
    exported = run_and_export(sotto, "machines_file=sizes.csv d=3 protocol=pooled rho=0.4")
    (cell,), (design,) = exported["cells"], exported["designs"]
    del design["groups"][0]["channels"][0]["weight"]
    assert min(compute_z_scores(sotto, cell, design)) > MAX_Z_SCORE

    exported = run_and_export(sotto, "protocol=coin-vote m=6 n=2 d=3 rho=1.6 alpha=0.15")
    (cell,), (design,) = exported["cells"], exported["designs"]
    # 3 has the probability 2/64, and 2 has 12/64.
    assert cell["decision"]["threshold"] == 2
    assert cell["decision"]["tie_probability"] == pytest.approx((0.15 * 64 - 2) / 12)
    without_ties = copy.deepcopy(cell)
    without_ties["decision"]["tie_probability"] = 0
    assert min(compute_z_scores(sotto, without_ties, design)) > MAX_Z_SCORE


@pytest.mark.parametrize("study", [
    f"{SMALL} protocol=signs-and-count,directional-edgington,tuned-bits bits=6 rho=0.8",
    "m=3 n=2 d=2 protocol=signs-and-count,coin-count bits=4 rho=1.5",
])
def test_the_decision_rule_gives_the_reported_rates_on_the_stored_statistics(sotto, study):
    exported = run_and_export(sotto, study, "alpha=0.003,0.05,0.5,0.97", "repetitions=4000")
    with h5py.File(sotto.directory / "out.h5") as file:
        sets = {name: file["sample_sets"][name][()] for name in ("values", "offset", "width")}
        indices = {name: file[f"cell_sets/{role}_set"][()].ravel()
                   for name, role in (("size", "null"), ("power", "alternative"))}
    for i, cell in enumerate(exported["cells"]):
        for name, index in indices.items():
            offset, width = sets["offset"][index[i]], sets["width"][index[i]]
            statistics = sets["values"][offset:offset + 4000 * width].reshape(-1, width)
            rate = interpreter.compute_rejection_probabilities(cell["decision"], statistics).mean()
            # The reported rate mixes two neighbouring thresholds, between which few values lie.
            assert abs(rate - cell["results"][name]) < 10 / 4000, cell


@pytest.mark.parametrize("protocol, study, key", [
    ("tuned-bits", "n=2 d=3 bits=6 rho=0.8", "machines"),
    ("signs-and-count", "n=2 d=3 bits=6 rho=0.8", "machines"),
    ("coordinate-laplace", f"{SMALL} clip=1 rho=1.5", "epsilon"),
    ("edgington", SMALL, "rho"),
    ("pooled", SMALL, "rho"),
])
def test_a_solved_cell_has_the_design_at_its_solution(sotto, protocol, study, key):
    study += f" protocol={protocol}"
    exported = run_and_export(sotto, study, "question=solve", f"solve_for={key}")
    (cell,) = exported["cells"]
    results = cell["results"]
    direct = run_and_export(sotto, study, f"{key}={results['solution']!r}",
                            f"repetitions={results['repetitions']}")
    assert direct["designs"] == exported["designs"]
    assert direct["cells"][0]["decision"] == cell["decision"]
    cell["parameters"][key] = results["solution"]
    power = measure_rejection_rate(sotto, cell, exported["designs"][0], True)
    # A whole number of machines can overshoot the target.
    error = (0.16 * (1 / REPETITIONS + 1.6**2 / results["repetitions"]))**0.5
    assert power > 0.8 - MAX_Z_SCORE * error
    assert key == "machines" or power < 0.8 + MAX_Z_SCORE * error


def test_cells_without_an_answer_have_no_design(sotto):
    exported = run_and_export(sotto, "protocol=directional-stouffer m=2,3 n=1 d=3 rho=1")
    assert [cell["design"] for cell in exported["cells"]] == [None, 0]
    assert exported["cells"][0]["results"]["status"].startswith("skipped")
    exported = run_and_export(sotto, "protocol=coin-vote n=1 d=3 rho=0.01 question=solve "
                                     "solve_for=machines search_limit=20")
    (cell,) = exported["cells"]
    assert cell["results"]["status"].startswith("unreachable")
    assert (cell["design"], cell["decision"], exported["designs"]) == (None, None, [])


def test_plain_sotto_exports_an_extension_and_marks_its_custom_code(extended):
    extended("run", "protocol=first-sign,plain-first-sign", "m=9", "n=2", "d=1", "rho=1",
             "-o", "out.h5", "-q")
    exported = export_designs(Sotto(extended.directory, PROGRAM))
    composed, custom = exported["designs"]
    assert max(compute_z_scores(extended, exported["cells"][0], composed)) < MAX_Z_SCORE
    assert custom["has_custom_code"] and not composed["has_custom_code"]
    assert custom["statistics"] == [{"type": "distance", "centre": 4.5}]
    assert custom["groups"][0]["channels"] == [
        {"type": "custom", "total_count": 1, "bits": 1, "epsilon": None, "delta": 0,
         "is_model": False, "first_total": 0}]


@pytest.mark.parametrize("study", [
    f"{SMALL} protocol=signs-and-count,fisher bits=6 rho=0.5,1",
    f"{TABLE} m=8,9 n=4 bits=2 protocol=coordinate-signs keep=summary",
])
def test_merged_shards_export_the_same_json_without_their_inputs(sotto, inputs, study):
    expected = run_and_export(sotto, study, "repetitions=500")
    for index in range(2):
        sotto("run", *study.split(), "repetitions=500", f"--shard={index}/2", "-o", f"{index}.h5")
    for path in sotto.directory.glob("*.csv"):
        path.unlink()
    sotto("merge", "1.h5", "0.h5", "-o", "merged.h5")
    assert export_designs(sotto, "merged.h5") == expected


def test_teams_of_ranks_export_the_same_json(sotto, inputs):
    study = f"model=density {CURVE} m=9,10 n=3 d=4 bits=2 protocol=rotated-signs rho=0.4"
    expected = run_and_export(sotto, study, "repetitions=500")
    sotto("run", *study.split(), "repetitions=500", "--team-size=2", "-o", "ranks.h5", ranks=4)
    assert export_designs(sotto, "ranks.h5") == expected


def test_a_pilot_gives_its_moments_and_nothing_else(sotto, inputs):
    (design,) = run_and_export(sotto, f"{TABLE} m=8 n=4 protocol=pooled repetitions=200")["designs"]
    observation = design["observation"]
    assert set(observation) == {"type", "columns", "means", "standard_deviations", "whitening"}
    rows = interpreter.whiten_rows(observation, dict(zip(PILOT_NAMES, PILOT.T)), 3)
    order = [PILOT_NAMES.index(name) for name in observation["columns"]]
    assert np.allclose(rows, pilots.whitened(PILOT)[:, order], rtol=0, atol=1e-11)

    np.savetxt(sotto.directory / "unnamed.csv", PILOT, "%.17g", ",")
    (design,) = run_and_export(sotto, "model=resample data_file=unnamed.csv m=8 n=4 rho=0.1 "
                                      "protocol=pooled repetitions=200")["designs"]
    rows = interpreter.whiten_rows(design["observation"], PILOT.T, 3)
    order = design["observation"]["columns"]
    assert np.allclose(rows, pilots.whitened(PILOT)[:, order], rtol=0, atol=1e-11)


def get_state_size(sotto):
    with h5py.File(sotto.directory / "out.h5") as file:
        return file["state/entry"].size


def test_equal_designs_and_long_arrays_are_stored_once(sotto):
    exported = run_and_export(sotto, f"{SMALL} protocol=edgington rho=0.1,0.2 alpha=0.05,0.1 "
                                     "seed=1,2 repetitions=100")
    assert (len(exported["cells"]), len(exported["designs"])) == (8, 1)

    null = np.random.default_rng(0).dirichlet(np.ones(5000))
    np.savetxt(sotto.directory / "q.csv", null, "%.17g")
    study = "model=discrete null_file=q.csv rho=0 protocol=pooled n=1 repetitions=100"
    run_and_export(sotto, study, "m=100")
    single_size = get_state_size(sotto)
    designs = run_and_export(sotto, study, "m=100,101,102,103,104")["designs"]
    assert len(designs) == 5 and get_state_size(sotto) < single_size + 4 * 3000
    for design in designs:
        assert np.allclose(design["statistics"][0]["null_probabilities"], null, rtol=1e-12, atol=0)


def test_a_design_in_a_million_dimensions_is_short(sotto):
    (design,) = run_and_export(sotto, "protocol=coordinate-signs m=3 n=1 d=1e6 bits=500000 rho=1 "
                                      "alpha=0.5 repetitions=16")["designs"]
    assert design["statistics"][0]["weights"] == {"values": [0.5, 1], "counts": [500000, 500000]}
    assert len(json.dumps(design)) < 1000


def test_running_again_adds_the_designs_to_an_old_file(sotto):
    shutil.copy(sotto.root / "tests/results/no-designs-0.4.0.h5", sotto.directory / "old.h5")
    study = f"{SMALL} protocol=signs-and-count,pooled bits=6 rho=0.8 repetitions=200"
    refused = sotto("export", "--design", "old.h5", code=2)
    assert not refused.stdout
    assert "no design for 2 of its 2 cells" in refused.stderr and "-o old.h5" in refused.stderr
    rows = sotto.export("old.h5")
    assert simulated(sotto("run", *study.split(), "-o", "old.h5")) == 0
    assert export_designs(sotto, "old.h5") == run_and_export(sotto, study)
    assert [row["power"] for row in sotto.export("old.h5")] == [row["power"] for row in rows]


def test_design_and_roc_exclude_each_other(sotto):
    assert "--roc" in sotto("export", "--design", "--roc", "out.h5", code=2).stderr
