"""CONTRIBUTING's recipe for a model with two priors. The class below is all that the model needs."""

import json

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, special, stats

import priorscope as ps
from priorscope.cli import main
from priorscope.models.base import Evidence
from priorscope.models.exact import MarginalModel
from priorscope.models.inputs import COMMANDS, Input
from priorscope.numerics.kernel import POSITIVE, REAL


class NormalSample(MarginalModel, command="normal-sample"):
    """Normal data with an unknown mean and sd."""

    mean = Input("The sample's mean.")
    sd = Input("The sample's standard deviation.")
    n = Input("The sample's size.", growth=1, size=True)
    supports = {"mu": REAL, "sigma": POSITIVE}  # noqa: RUF012

    def __init__(self, mean, sd, n):
        super().__init__(None, mean=mean, sd=sd, n=n)

    def _log_likelihood(self, mu, sigma):
        squares = (self.n - 1) * self.sd**2 + self.n * (mu - self.mean) ** 2
        return -self.n * np.log(sigma) - squares / (2 * sigma**2)

    def marginals(self, priors):
        steps = np.linspace(-12, 12, 97) / np.sqrt(self.n)
        mus, sigmas = self.mean + self.sd * steps, self.sd * np.exp(steps / 2)
        of_mus = priors["mu"].log_density(mus)
        of_sigmas = priors["sigma"].log_density(sigmas) + np.log(sigmas)

        def given_mu(mu):
            return special.logsumexp(self._log_likelihood(mu[..., None], sigmas) + of_sigmas, -1)

        def given_sigma(sigma):
            return special.logsumexp(self._log_likelihood(mus, sigma[..., None]) + of_mus, -1)

        return {
            "mu": ps.Likelihood(given_mu, REAL).posterior(priors["mu"]),
            "sigma": ps.Likelihood(given_sigma, POSITIVE).posterior(priors["sigma"]),
        }


del COMMANDS["normal-sample"]  # other tests list the commands
DATA = NormalSample(0.5, 1.2, 30)
PRIORS = {"mu": "normal(0, 1)", "sigma": "half_normal(2)"}


def cdf_of_mu(scale):
    """On a grid, with SciPy's densities."""
    mu, sigma = np.linspace(-1.5, 2.5, 4001), np.linspace(0.4, 4, 400)[:, None]
    joint = stats.norm.pdf(0.5, mu, sigma / 30**0.5) * stats.chi2.pdf(29 * 1.44 / sigma**2, 29)
    density = (joint * stats.norm.pdf(sigma, 0, 2) / sigma**2).sum(0) * stats.norm.pdf(mu, 0, scale)
    cdf = integrate.cumulative_trapezoid(density, mu, initial=0)
    return mu, cdf / cdf[-1]


def test_compare_takes_it():
    (mu, before), (_, after) = cdf_of_mu(1), cdf_of_mu(0.2)
    found = ps.compare(DATA, PRIORS, {"mu": "normal(0, 0.2)"}, "P(mu > 0) > 0.975")
    assert found.distance["mu"] == approx(integrate.trapezoid(abs(before - after), mu), rel=1e-4)
    assert found.probabilities == approx([1 - np.interp(0, mu, f) for f in (before, after)], 1e-4)
    assert found.flips
    assert list(found.to_frame().index) == ["mu", "sigma"]
    assert "large" in str(found)


def test_sweep_takes_it():
    found = ps.sweep(
        DATA, PRIORS | {"mu": "normal(0, s)"}, {"s": (0.1, 2)}, "P(mu > 0) > 0.975", points=7
    )
    (tip,) = found.tipping_points
    assert np.interp(0, *cdf_of_mu(tip)) == approx(0.025, rel=1e-3)


def test_the_audit_and_its_report_take_it(tmp_path):
    found = ps.audit(DATA, PRIORS | {"mu": "normal(0, 0.2)"})
    assert found.level == "alarm"
    assert "mu" in found.findings[0].subject
    found.save(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "half_normal" in page
    assert "<svg" in page


def test_the_command_line_takes_it(monkeypatch, capsys):
    monkeypatch.setitem(COMMANDS, "normal-sample", NormalSample)
    data = ["normal-sample", "--mean", "0.5", "--sd", "1.2", "--n", "30"]
    priors = [f"--prior={place} ~ {prior}" for place, prior in PRIORS.items()]
    assert not main(["compare", *data, *priors, "--alternative=mu ~ flat", "--format=json"])
    expected = ps.compare(DATA, PRIORS, {"mu": "flat"}).to_dict()
    assert json.loads(capsys.readouterr().out) == expected
    assert not main(["compare", "normal-sample", "--help"])
    assert "The sample's size." in capsys.readouterr().out


def test_evidence_gives_it_a_bayes_factor(tmp_path):
    class WithEvidence(NormalSample):
        def evidence(self, prior, null):
            at_null = self.marginals(dict(prior.items()))["mu"].logpdf(0)
            return Evidence(prior[0].log_density(np.zeros(1))[0] - at_null, 0.0, prior, 0)

    model = WithEvidence(0.5, 1.2, 30)
    found = ps.bayes_factor(model, PRIORS)
    at_null = np.interp(0, (cdf := cdf_of_mu(1))[0], np.gradient(cdf[1], cdf[0]))
    assert found.to_frame()["log_bf10"].item() == approx(
        np.log(stats.norm.pdf(0) / at_null), abs=1e-3
    )
    assert "half_normal" in str(found)
    ps.audit(model, PRIORS, [{"mu": "normal(0, 2)"}], "BF10 > 3").save(tmp_path / "report.md")
    assert "BF10" in (tmp_path / "report.md").read_text(encoding="utf-8")


def test_a_missing_prior_is_named():
    with pytest.raises(ps.InputError, match="mu and sigma"):
        ps.compare(DATA, "normal(0, 1)", "flat")
