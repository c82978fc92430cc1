"""Priors from a Stan program's text. Nothing here is compiled."""

import json

import numpy as np
import pytest
from scipy import stats

import priorscope as ps
from priorscope.analyses.check_iid import independent_vectors
from priorscope.fits.samplers.stan_program import StanProgram
from tests.support.files import shared
from tests.support.stan import draws_for

DATA = "data { int N; int K; vector[N] y; vector[K] m; real s; int on; array[2] int at; }"
VALUES = {"N": 2, "K": 3, "y": [0.5, 1], "m": [1, 1, 2], "s": 2.5, "on": 0, "at": [3, 1]}
PARAMETERS = "parameters { real a; real<lower=0> tau; vector[K] b; }"


def program(model, functions="", transformed="", parameters=PARAMETERS):
    return (
        f"functions {{ {functions} }}\n{DATA}\n{parameters}\n"
        f"transformed parameters {{ {transformed} }}\nmodel {{ {model} }}"
    )


@pytest.fixture
def read(tmp_path):
    def fit(text, data=VALUES, priors=None, draws=None):
        (path := tmp_path / "model.stan").write_text(text)
        return ps.Fit(draws or draws_for(text, VALUES), priors, model=path, data=data)

    return fit


def priors_of(fit):
    """By element; one whose prior is unknown is left out."""
    names = fit.quantities.names
    return {names[i]: piece.prior for piece in fit.fitted.stated for i in piece.selection}


def texts(fit, name="b"):
    found = priors_of(fit)
    return [str(found.get(fit.quantities.names[i], "?")) for i in fit.quantities.of(name)]


def normal(mean, sd):
    return str(ps.prior(f"normal({mean}, {sd})"))


UNIT, FLAT = normal(0, 1), "flat"


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("b ~ normal(0, s);", [normal(0, 2.5)] * 3),
        ("target += normal_lpdf(b | m, 2 * s);", [normal(1, 5), normal(1, 5), normal(2, 5)]),
        ("target += -(-std_normal_lupdf(b |));", [UNIT] * 3),
        ("for (k in 1:K) b[k] ~ normal(k / 2, 1);", [UNIT, normal(1, 1), normal(1, 1)]),
        ("b[2:] ~ normal(0, 1);", [FLAT, UNIT, UNIT]),
        ("b[:1] ~ normal(0, 1); b[3:2] ~ normal(9, 9);", [UNIT, FLAT, FLAT]),
        ("b[at] ~ normal([7, 8]', 1);", [normal(8, 1), FLAT, normal(7, 1)]),
        ("tail(b, 2)' ~ normal(0, 1);", [FLAT, UNIT, UNIT]),
        ("{a, b[1]} ~ normal(0, 1);", [UNIT, FLAT, FLAT]),
        ("if (on) b ~ normal(0, 9); else if (!on) b ~ normal(0, 1);", [UNIT] * 3),
        ("b ~ normal(0, (!on ? 5 : s) / 2);", [normal(0, 2.5)] * 3),
        ("target += on ? cauchy_lpdf(b | 0, 1) : normal_lpdf(b | 0, 1);", [UNIT] * 3),
        ("for (x in b) x ~ normal(0, 1);", [UNIT] * 3),
        ("if (on) target += -dot_self(b);", [FLAT] * 3),
        ("for (k in 1:K) { if (k == 2) continue; b[k] ~ normal(0, 1); }", [UNIT, FLAT, UNIT]),
        ("int k = 1; while (k < 3) { b[k] ~ normal(0, 1); k += 1; }", [UNIT, UNIT, FLAT]),
        ("real w = sd(m) * sqrt(3); b ~ normal(0, w);", [UNIT] * 3),
        ("real lp = normal_lpdf(b | 0, 9); lp = normal_lpdf(b | 0, 1); target += lp;", [UNIT] * 3),
        ("real unused = normal_lpdf(b | 0, 1);", [FLAT] * 3),
        (
            "vector[K] lp; for (k in 1:K) lp[k] = normal_lpdf(b[k] | 0, 1); target += sum(lp);",
            [UNIT] * 3,
        ),
        ('profile("p") { b ~ normal(0, 1); } // b ~ normal(0, 9);', [UNIT] * 3),
        ("b ~ normal(a, 1 / sqrt(tau));", ["normal(a, 1 / sqrt(tau))"] * 3),
        ("b ~ normal(0, 1) T[-5, ];", [str(ps.prior("normal(0, 1, lower=-5)"))] * 3),
        ("y ~ normal(a + b[1], tau); target += normal_lccdf(s | b[2], tau);", [FLAT] * 3),
        (
            "target += log_mix(0.5, normal_lpdf(y[1] | b[1], 1), normal_lpdf(y[1] | b[2], 1));",
            [FLAT] * 3,
        ),
        ("b ~ normal(0, 1); target += -0.5 * dot_self(y - b[1:2]);", [UNIT] * 3),
    ],
)
def test_each_way_to_write_a_prior(read, model, expected):
    assert texts(read(program(model + "\n"))) == expected


@pytest.mark.parametrize(
    "model",
    [
        "b ~ normal(0, 1); b ~ cauchy(0, 1);",
        "for (n in 1:N) b ~ normal(0, 1);",
        "b[{1, 1, 2}] ~ normal(0, 1);",
        "b[1] ~ normal(m, 1);",
        "target += 0.5 * normal_lpdf(b | 0, 1);",
        "target += -normal_lpdf(b | 0, 1);",
        "target += a * normal_lpdf(b | 0, 1);",
        "real lp = normal_lpdf(b | 0, 1); target += lp; target += lp;",
        "real lp = normal_lpdf(b | 0, 1); lp *= 2; target += lp;",
        "real lp = normal_lpdf(b | 0, 1); if (a > 0) target += lp;",
        "real lp = normal_lpdf(y | b[1], 1); lp += -dot_self(b); target += lp;",
        "target += -0.5 * dot_self(b);",
        "0 ~ normal(b, 1);",
        "b ~ normal(0, 1); target += -dot_self(b[at] - b[1:2]);",
        "b ~ normal(0, 1); sum(b) ~ normal(0, 0.01);",
        "target += -0.5 * dot_self(b - m);",
        "target += normal_lpdf(y | b[1], 1) - log(b[2]);",
        "exp(b) ~ normal(0, 1);",
        "vector[K] c = 2 * b; c ~ normal(0, 1);",
        "target += s * (normal_lpdf(y | b[1], 1) - log(b[2]));",
        "vector[2] lp; lp[1] = -log(b[1]); lp[2] = normal_lpdf(y | a, 1); target += sum(lp);",
        "if (a > 0) b ~ normal(0, 1);",
        "for (k in 1:K) { if (a > k) break; b[k] ~ normal(0, 1); }",
        "b ~ normal(0, 1); if (b[1] > b[2]) reject(b);",
        "b ~ exp_mod_normal(0, 1, 1);",
        "b ~ normal(0, owens_t(1, 2));",
        "b ~ normal(0, -1);",
        "b ~ normal(a, tau); target += -normal_lccdf(0 | a, tau);",
        "b ~ normal(a, tau); target += -3 * log_diff_exp(normal_lcdf(9 | a, tau), normal_lcdf(0 | a, tau));",
        "target += log_mix(0.5, normal_lpdf(b | 0, 1), normal_lpdf(b | 0, 9));",
        "for (k in 1:2000000) b[1] ~ normal(0, 1);",
    ],
)
def test_what_is_not_sure_is_unknown_and_may_be_stated(read, model):
    fit = read(text := program(model))
    assert texts(fit) == ["?"] * 3
    with pytest.raises(ps.InputError, match="not known.*ine 5.*State it"):
        ps.compare(fit, alternative={"b": "normal(0, 2)"})
    assert texts(read(text, priors={"b": "normal(0, 1)"})) == [UNIT] * 3


@pytest.mark.parametrize(
    ("functions", "model", "expected"),
    [
        ("real w(real x) { return 2 * x; }", "b ~ normal(0, w(s));", [normal(0, 5)] * 3),
        (
            "real my_lpdf(vector x, real a) { return normal_lpdf(x | a, 1); }",
            "b ~ my(0);",
            [UNIT] * 3,
        ),
        (
            "void p_lp(vector x) { for (k in 1:2) x[k] ~ normal(0, 1); }",
            "p_lp(b);",
            [UNIT, UNIT, FLAT],
        ),
        (
            "real p(real x, int k) { if (k > 1) return normal_lpdf(x | 0, 1); return 0; }",
            "for (k in 1:K) target += p(b[k], k) + p(a, 1);",
            [FLAT, UNIT, UNIT],
        ),
        ("real my_lpdf(vector x) { return -dot_self(x); }", "b ~ my();", ["?"] * 3),
        ("void p_lp(vector x) { target += -dot_self(x); }", "p_lp(b);", ["?"] * 3),
        (
            "void p_lp(vector x, real w) { x ~ normal(0, w / 2); }",
            "p_lp(b, 5);",
            [normal(0, 2.5)] * 3,
        ),
        ("real f(int n) { return n; }", "b ~ normal(0, f(5) / 2);", [normal(0, 2.5)] * 3),
        ("real f(real n) { return n / 2; }", "b ~ normal(0, f(5));", [normal(0, 2.5)] * 3),
        (
            "real f(vector v, vector x) { return normal_lpdf(v | x[1], 1) - dot_self(x); }",
            "target += f(y, b);",
            ["?"] * 3,
        ),
        ("real f(vector x) { return f(x); }", "target += f(b);", ["?"] * 3),
        (
            "real part_lpdf(array[] real v, int i, int j, vector c) { return normal_lpdf(v | c[1], 1); }",
            "target += reduce_sum(part_lupdf, to_array_1d(y), 1, b);",
            [FLAT] * 3,
        ),
    ],
)
def test_the_programs_own_functions(read, functions, model, expected):
    assert texts(read(program(model, functions))) == expected


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ("p[2] ~ dirichlet([2, 2]');", "dirichlet(2)"),
        ("p[2] ~ dirichlet([3, 3]');", "?"),
        ("", "?"),
    ],
)
def test_a_joint_prior_given_one_vector_at_a_time(read, second, expected):
    parameters = "parameters { array[2] simplex[2] p; }"
    text = program(f"p[1] ~ dirichlet([2, 2]'); {second}", parameters=parameters)
    draws = {"p": np.random.default_rng(0).dirichlet([2, 2], (1, 40, 2))}
    assert texts(read(text, draws=draws), "p") == [expected] * 4


def test_lprior_counts_only_if_it_is_added(read):
    lprior = "real lprior = 0; lprior += normal_lpdf(b | 0, 1) - 3 * normal_lccdf(0 | 0, 1);"
    draws = draws_for(program(""), VALUES)
    assert texts(read(program("target += lprior;", transformed=lprior), draws=draws)) == [UNIT] * 3
    assert texts(read(program("b ~ normal(0, 1);", transformed=lprior), draws=draws)) == [UNIT] * 3
    assert texts(read(program("", transformed=lprior), draws=draws)) == [FLAT] * 3


def test_a_prior_on_a_transformed_parameter_is_changed_there(read):
    text = program("v ~ gamma(2, 1); target += log(tau);", transformed="real<lower=0> v = tau^2;")
    draws = draws_for(text, VALUES, count=4000)
    draws["v"] = np.random.default_rng(1).gamma(12, 1 / 3, draws["v"].shape)
    fit = read(text, draws=draws | {"tau": draws["v"] ** 0.5})
    found = ps.compare(fit, alternative={"v": "gamma(2, 1.5)"}, runs=0)
    assert abs(found.distance["v"] - (12 / 3 - 12 / 3.5)) < 3 * found.error["v"]
    with pytest.raises(ps.InputError, match="puts a prior on v"):
        ps.compare(fit, alternative={"tau": "normal(0, 1)"})


def test_residuals_are_no_prior(read):
    fit = read(
        program("r ~ normal(0, 1); a ~ normal(0, 1);", transformed="vector[N] r = y - a - b[1];")
    )
    assert (texts(fit, "r"), texts(fit, "a"), texts(fit)) == (["?"] * 2, [UNIT], ["?"] * 3)


def test_a_bounded_level_is_renormalised_only_if_the_program_does_so(read):
    def logs(model):
        parameters = PARAMETERS.replace("vector[K]", "vector<lower=0>[K]")
        fit = read(program(model, parameters=parameters))
        a, tau, b = (fit.quantities.shaped(name) for name in ("a", "tau", "b"))
        found = fit.fitted.log_density(fit.fitted.on(fit.quantities.of("b")))
        return found - stats.norm.logpdf(b, a, tau).sum(axis=0), -3 * stats.norm.logsf(0, a, tau)

    assert np.allclose(logs("b ~ normal(a, tau);")[0], 0)
    assert np.allclose(*logs("b ~ normal(a, tau) T[0, ];"))
    assert np.allclose(*logs("target += normal_lpdf(b | a, tau) - K * normal_lccdf(0 | a, tau);"))


@pytest.mark.parametrize(
    ("declared", "level", "has_ratio"),
    [
        ("vector[K]", "b ~ normal(a, tau);", True),
        ("vector<lower=0>[K]", "b ~ normal(0, tau);", True),
        ("vector<lower=0>[K]", "b ~ normal(a, tau) T[0, ];", True),
        ("vector<lower=0>[K]", "b ~ normal(a, tau);", False),
        ("vector<upper=5 + tau>[K]", "b ~ normal(0, 1);", False),
        ("sum_to_zero_vector[K]", "b ~ normal(0, tau);", False),
        ("vector[K]", "target += -dot_self(y / tau);", False),
    ],
)
def test_an_evidence_ratio_needs_every_constant_that_it_would_alter(
    read, declared, level, has_ratio
):
    text = program(
        f"tau ~ gamma(2, 2); {level}", parameters=PARAMETERS.replace("vector[K]", declared)
    )
    fit = read(text, draws=draws_for(text, VALUES, count=2000))
    found = ps.compare(fit, alternative={"tau": "gamma(2, 2.5)"}, runs=0)
    assert found.reliable.all()
    assert np.isfinite(found.log_evidence_ratio) == has_ratio


@pytest.mark.parametrize(
    ("model", "is_top"),
    [
        ("b ~ normal(0, 1); y ~ normal(a + tau * b[1:2], 1);", False),
        ("b ~ normal(0, 1); y ~ normal(a + s * b[1:2], tau);", True),
        ("b ~ normal(0, 1); y ~ normal(tau * b[1] + b[2], 1);", True),
        ("b ~ normal(0, 3); y ~ normal(tau * b[1:2], 1);", True),
        ("b ~ normal(0, 1); y ~ normal(a * b[1:2], 1);", True),
        ("b ~ normal(0, 1); y ~ normal(exp(a) * cumulative_sum(b[1:2]), 1);", False),
        ("vector[K] u = b; u *= tau; b ~ normal(0, 1); y ~ normal(u[1:2], 1);", False),
        ("b ~ normal(0, 1); y ~ normal(b[1:2] * tau, tau);", True),
        ("b ~ normal(a, 1);", False),
        ("b ~ multi_student_t(4, rep_vector(a, K), identity_matrix(K));", False),
    ],
)
def test_the_hierarchy_is_read(read, model, is_top):
    fit = read(program(model + " a ~ normal(0, 1);"))
    assert np.isin(fit.quantities.of("b"), fit.top_level).all() == is_top
    assert fit.quantities.of("a")[0] in fit.top_level


def test_bounds_come_from_the_declarations(read):
    declared = "real<lower=-s, upper=9> a; real<lower=0, upper=a + 20> tau; vector<lower=-m>[K] b;"
    fit = read(program("a ~ normal(0, 1);", parameters=f"parameters {{ {declared} }}"))
    ends = {
        fit.quantities.names[i]: piece.limits
        for piece in fit.fitted.stated
        for i in piece.selection
    }
    assert [*ends.values()] == [(-2.5, 9), (0, np.inf), (-1, np.inf), (-1, np.inf), (-2, np.inf)]


@pytest.mark.parametrize(
    "stated",
    [
        {"b": "normal(0, 1001)"},
        {"tau": "half_cauchy(2.5)"},
        {"a": "flat"},
        {"b[1]": "normal(0, 1e3)"},
    ],
)
def test_a_stated_prior_may_repeat_the_program(read, stated):
    text = program("b ~ normal(0, 1000); tau ~ student_t(1, 0, s);")
    assert priors_of(read(text, priors=stated)) == priors_of(read(text))


@pytest.mark.parametrize(
    "stated",
    [
        {"b": "normal(0, 100)"},
        {"b[2]": "flat"},
        {"a": "normal(0, 1e6)"},
        {"tau": "half_normal(2.5)"},
        {"b": "normal(a, 1000)"},
    ],
)
def test_a_stated_prior_that_contradicts_the_program_is_refused(read, stated):
    with pytest.raises(ps.InputError, match="contradicts the model, which has"):
        read(program("b ~ normal(0, 1000); tau ~ student_t(1, 0, s);"), priors=stated)


def test_without_data_only_what_needs_them_is_unknown(read):
    fit = read(
        program("for (k in 1:K) b[k] ~ normal(0, 1); a ~ normal(0, s); if (on) tau ~ gamma(1, 1);"),
        None,
    )
    assert [texts(fit, name) for name in ("b", "a", "tau")] == [[UNIT] * 3, ["?"], ["?"]]
    assert "--stan-data" in str(ps.compare(fit, alternative={"b": "normal(50, 1)"}))


def test_old_syntax_includes_and_files(tmp_path):
    (tmp_path / "prior.stan").write_text("b ~ normal(0, s); # older comment é")
    (tmp_path / "data.json").write_text(json.dumps({"s": 2}))
    text = (
        "data { real s; } parameters { real b[2]; } model {\n#include prior.stan\n// #include no\n}"
    )
    (tmp_path / "model.stan").write_text(text)
    draws = {"b": np.random.default_rng(0).normal(size=(2, 100, 2))}
    fit = ps.Fit(draws, model=str(tmp_path / "model.stan"), data=tmp_path / "data.json")
    assert texts(fit) == [normal(0, 2)] * 2
    (tmp_path / "prior.stan").write_text('#include "model.stan"')
    with pytest.raises(ps.InputError, match="includes itself"):
        ps.Fit(draws, model=tmp_path / "model.stan")


@pytest.mark.parametrize(
    ("text", "data", "message"),
    [
        (program("b ~ normal(0, 1)"), VALUES, "line 5: expected ';'"),
        ("model { /* open", VALUES, "never closed"),
        ("model { } data { }", VALUES, "out of order"),
        (
            program("a ~ normal(" + "(" * 60 + "0" + ")" * 60 + ", 1);"),
            VALUES,
            "nests more than 50",
        ),
        (program("a ~ normal(" + "1 + " * 300 + "0, 1);"), VALUES, "more than 200 operations"),
        (" " * 1_000_001, VALUES, "limit of 1,000,000 characters"),
        (program(""), VALUES | {"K": 4}, r"b has shape \(4,\) in the program"),
        (program("b ~ normal(m, 1);"), VALUES | {"m": [1, 2]}, r"m has shape \(2,\)"),
        (program("b ~ normal(0, s);"), VALUES | {"s": "wide"}, "s is not a number"),
        (program(""), VALUES | {"K": 2.5}, "K must be whole"),
        (program(""), [1], "data must be a dict"),
        ("parameters { real other; }", VALUES, r"none of its parameters \(other\)"),
        (program("a ~ uniform(-9, -8);"), VALUES, "outside the support"),
    ],
    ids=lambda value: value[-30:] if isinstance(value, str) else "",
)
def test_bad_input_is_refused_with_its_cause(read, text, data, message):
    with pytest.raises(ps.InputError, match=message):
        read(text, data, draws=draws_for(program(""), VALUES))


def test_data_goes_only_with_a_stan_program():
    with pytest.raises(ps.InputError, match="data goes with a Stan program"):
        ps.Fit({"a": np.zeros((1, 50))}, data={})


def test_it_says_what_to_install_when_it_cannot_compile(read, monkeypatch):
    monkeypatch.setattr("priorscope.fits.samplers.stan_compiling.find_spec", lambda _: None)
    fit = read(text := program("a ~ normal(0, 1);"), draws=draws_for(text, VALUES, count=2000))
    assert ps.compare(fit, alternative={"a": "normal(0, 0.9)"}).reliable.all()
    assert "priorscope[bridgestan]" in str(ps.compare(fit, alternative={"a": "normal(50, 1)"}))


def test_the_command_line_needs_only_the_paths(cli, tmp_path):
    a = np.random.default_rng(1).normal(0.8, 0.2**0.5, 4000)
    (tmp_path / "draws.csv").write_text("a\n" + "\n".join(map(str, a)))
    (tmp_path / "model.stan").write_text(
        "data { real s; } parameters { real a; } model { a ~ normal(0, s); }"
    )
    (tmp_path / "data.json").write_text('{"s": 1}')
    fit = "fit --data draws.csv --attach model.stan --stan-data data.json --runs 0"
    (row,) = cli.rows(f"compare {fit} --alternative 'a ~ normal(-1, 1)'")
    assert abs(row["distance"] - 0.2) < 3 * row["error"]
    assert "narrower: normal(mean=0, sd=0.5)" in " ".join(cli.text(f"audit {fit}").split())


def test_nearly_every_prior_in_posteriordb_is_read():
    counts = np.zeros(2)
    for folder in shared("gauntlet/posteriordb").iterdir():
        text, data = (
            (folder / "model.stan").read_text(),
            json.loads((folder / "data.json").read_text()),
        )
        model, draws = StanProgram(text, data), draws_for(text, data)
        declared = model.declared(ps.Fit(draws).draws)
        counts += len(declared.unknown), len(model.shapes)
    assert counts[0] < 0.05 * counts[1]


def test_scales_and_constants_make_no_levels(read):
    parameters = "parameters { vector<lower=0>[2] tau; vector[2] z; real a; }"
    model = "tau ~ normal(0, 1); z ~ normal(0, 1); a ~ normal(0, w); y ~ normal(tau .* z, 1);"
    fit = read(program(model, transformed="real w = 2 * s;", parameters=parameters))
    assert (fit.quantities.describe(fit.top_level), texts(fit, "a")) == ("tau, a", [normal(0, 5)])


@pytest.mark.parametrize(
    ("transformed", "model", "null"),
    [
        ("real d = a - b[1];", "a ~ normal(0, 1); d ~ normal(0, 5);", {"d": 0.5}),
        ("real<lower=0> d = 1 + a - b[1];", "a ~ normal(0, 1);", {"a": 0.5}),
    ],
)
def test_a_point_null_is_refused_where_the_written_prior_is_not_the_whole(
    read, transformed, model, null
):
    text = program(model, transformed=transformed)
    with pytest.raises(ps.InputError, match="may not integrate to 1"):
        ps.bayes_factor(read(text, draws=draws_for(text, VALUES, 4000)), null=null, runs=0)


@pytest.mark.parametrize(("lower", "cuts"), [(-1, False), (-0.9, True)])
def test_a_bound_on_a_difference_of_rates_may_cut_nothing(read, lower, cuts):
    parameters = "parameters { real<lower=0, upper=1> p, q; }"
    fit = read(program("", "", f"real<lower={lower}, upper=1> d = p - q;", parameters))
    assert ("p" in fit.declared.unnormalised) == cuts


def test_stated_bounds_cannot_widen_the_programs(tmp_path):
    (path := tmp_path / "model.stan").write_text(
        "parameters { real<lower=0> s; } model { s ~ normal(0, 1); }"
    )
    draws = {"s": np.abs(np.random.default_rng(0).normal(size=(4, 1000)))}
    found = ps.bayes_factor(
        ps.Fit(draws, bounds={"s": (None, 10)}, model=path), null={"s": 0.7}, runs=0
    )
    assert abs(found.log_bf10) < 3 * found.error < 0.3


def test_a_long_vector_with_its_own_means_and_ends_is_one_level(read):
    text = "data { vector[500] m; } parameters { vector<lower=m - 9>[500] x; } model { x ~ normal(m, 2); }"
    data = {"m": np.linspace(-1, 1, 500)}
    fit = read(text, data, draws=draws_for(text, data))
    (level,) = fit.fitted.stated
    exact = stats.norm.logpdf(fit.quantities.by_point("x"), data["m"], 2).sum(axis=-1)
    assert np.ptp(level.log_density(fit.quantities) - exact) < 1e-9


@pytest.mark.parametrize(("kind", "is_checked"), [("vector", True), ("ordered", False)])
def test_tied_elements_are_not_taken_for_independent(read, kind, is_checked):
    text = f"parameters {{ {kind}[30] b; }} model {{ b ~ normal(0, 5); }}"
    assert bool(independent_vectors(read(text))) == is_checked


def test_the_audit_does_not_count_offsets_among_the_priors_left_out(read):
    text = program("b ~ normal(0, 1); tau ~ gamma(2, 2); y ~ normal(a + tau * b[1:2], 1);")
    assert "Alternatives for a: " in " ".join(
        str(ps.audit(read(text, draws=draws_for(text, VALUES, 1000)), runs=0)).split()
    )


def test_the_rows_of_a_stochastic_matrix(read):
    text = "parameters { row_stochastic_matrix[2, 3] P; } model { for (i in 1:2) P[i] ~ dirichlet([2, 2, 2]); }"
    fit = read(text, draws={"P": np.random.default_rng(0).dirichlet([2, 2, 2], (1, 40, 2))})
    assert texts(fit, "P") == ["dirichlet(2)"] * 6


def test_a_csv_that_has_lost_stans_comments(read, tmp_path):
    values = np.random.default_rng(0).random((50, 5))
    np.savetxt(
        path := tmp_path / "bare.csv",
        values,
        delimiter=",",
        header="a,tau,b.1,b.2,b.3",
        comments="",
    )
    fit = read(program("b[2] ~ normal(0, 1);"), draws=path)
    assert texts(fit) == [FLAT, UNIT, FLAT]
    assert fit.quantities.shaped("b[2]").tolist() == values[:, 3].tolist()
