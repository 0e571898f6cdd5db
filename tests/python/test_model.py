"""Models, kernels and their results, against NumPy and against the program."""
import copy
import functools
import json
import math
import pickle
import random
import subprocess
import sys
import unittest
from pathlib import Path
from typing import Any

import numpy as np
from common import SOURCE, Case, log_density, near, program, se, surface

import covary
from covary import Model
from covary import kernels as K

X, Y = surface()


def decay(x: float, p: Any) -> float:
    return float(p.start * math.exp(-x))


class Numbers(Case):
    def test_evidence_and_prediction_are_the_textbook_ones(self) -> None:
        m = Model(x=X, y=Y, kernel=K.se(variance=2, length=0.7), noise=0.05, mean="zero")
        a, at = se(X, X, 2, 0.7) + 0.05 * np.eye(len(X)), X[:3] + 0.1
        cross = se(at, X, 2, 0.7)
        cov = se(at, at, 2, 0.7) - cross @ np.linalg.solve(a, cross.T)
        p = m.predict(at, cov=True)
        near(m.evidence(), log_density(a, Y))
        near(sum(m.evidence(terms=True)[1].values()), m.evidence())
        near(p.mean, cross @ np.linalg.solve(a, Y))
        near(p.cov, cov)
        near(p.sd_obs ** 2, np.diag(cov) + 0.05)
        self.assertEqual(m.params(), {"se.variance": 2, "se.length": 0.7, "noise": 0.05})
        self.assertEqual(list(m.params()), ["se.variance", "se.length", "noise"])

    def test_a_fit_is_the_programs_and_files_go_both_ways(self) -> None:
        path = SOURCE / "examples/data/mcycle.csv"
        m = Model(data=covary.read(path))
        m.fit()
        m.save("ours.json")
        program("fit", path, "-o", "theirs.json")
        near(covary.load(Path("theirs.json")).predict([10, 20]).mean, m.predict([10, 20]).mean)
        shown = program("-e", "print(('%.17g'):format(gp.load('ours.json'):predict{20}.sd[1]))")
        near(float(shown), m.predict(20).sd[0])

    def test_kernels_compose_as_their_text_does(self) -> None:
        k = np.float64(2) * K.se(length=3, dims=1) + K.ou * K.periodic(period=covary.fixed(1))
        text = "2 * se{length=3, dims=2} + ou * periodic{period=fixed(1)}"
        self.assertEqual(k, covary.kernel(text))
        near(K.se(length=3, dims=1)(X, X[:2]), se(X[:, 1:], X[:2, 1:], 1, 3))
        self.assertEqual(sum([K.se, K.ou()]), K.se + K.ou)
        self.assertEqual(K.se().sample(X, 3, seed=1).shape, (3, len(X)))
        self.assertIn("length", K.se.__doc__)

    def test_positions_count_from_zero(self) -> None:
        m = Model(X, Y, kernel=K.se(name="smooth") + K.ou(name="rough"))
        near(m.predict(X, component=1).mean, m.predict(X, component="rough").mean)
        near(m.loo().row, np.arange(len(X)))
        self.assertEqual(set(m.cv(4).fold), {0, 1, 2, 3})
        near(m.clone().remove([0, -1]).data().y, Y[1:-1])
        near(m.clone().remove(Y > 1).data().y, Y[Y <= 1])
        near(m.clone().remove(0).remove(numbers=1).data().y, Y[2:])
        self.assertRaises(IndexError, m.remove, len(X))
        smooth, step = Model(X, Y, kernel="se"), np.array([0, 1e-5])
        slope = (smooth.predict(X + step).mean - smooth.predict(X - step).mean) / 2e-5
        near(smooth.predict(X, derivative=1).mean, slope, 1e-6)
        near(smooth.predict(X, operator=[(2, {"derivative": 1})]).mean, 2 * slope, 1e-6)
        self.assertEqual(Model(X, Y, kernel=K.se(dims=1)).describe()[0].inputs, [1])

    def test_forecasts_take_dates_and_durations(self) -> None:
        days, y = np.datetime64("2024-01-01") + np.arange(40), np.arange(40.0) % 7
        m = Model(data={"day": days, "y": y}, x="day", y="y", kernel="ou")
        scored = m.cv(horizon=np.timedelta64(1, "W"), origins=days[[25, 32]])
        self.assertEqual((scored.count, scored.season, scored.seasonal_rmse), (14, 7, 0))
        near(scored.by_horizon.horizon, np.arange(1, 8))
        near(scored.rmse, m.cv(horizon="7d", origins=2).rmse)
        self.assertEqual(m.ahead("2d").day[-1], np.datetime64("2024-02-11"))

    def test_groups_and_blocks_count_inputs_from_zero(self) -> None:
        x = np.c_[np.arange(24) % 4, np.arange(24.0)]
        m = Model(x, np.sin(x[:, 1]) + x[:, 0], kernel=covary.group(0, slopes=1))
        found = m.effects().x1
        self.assertEqual((found.component, list(found.groups.x1)), (0, [0, 1, 2, 3]))
        near(found.groups.intercept, m.predict([[g, 0] for g in range(4)], component=0).mean)
        self.assertEqual(m.cv(blocks=8, space=1).blocks, 3)

    def test_the_columns_of_a_matrix_are_outputs_from_zero(self) -> None:
        values = np.c_[Y, Y + 100]
        named = Model(X, {"a": Y, "b": Y + 100}).add(X[:1], values[:1]).predict(X)
        for y in values, values.tolist():
            m = Model(X, y).add(X[:1], values[:1])
            near([m.predict(X, output=k).mean for k in (0, 1)], [named.a.mean, named.b.mean])

    def test_messages_speak_python(self) -> None:
        m = Model(X[:, 0], Y, kernel="se")
        self.assertRaisesRegex(ValueError, r"row 2 \(index 1\)", Model, [1, 2], [1, np.nan])
        self.assertRaisesRegex(ValueError, r"\(index 1\).*=\[0, 0\]", m.predict, 1, derivative=1)
        self.assertRaisesRegex(ValueError, r"\[\(0, 1\)\]", covary.optimizer, (0, 1))
        self.assertRaisesRegex(ValueError, "'row 2'", Model, data=m.data(), x="row 2", y="y")
        self.assertRaisesRegex(ValueError, r"se\{length", covary.kernel, "se(length=2)")
        self.assertRaises(FileNotFoundError, covary.load, "absent.json")
        self.assertRaises(FileNotFoundError, covary.read, "absent.csv")

    def test_outputs_and_classes(self) -> None:
        m = Model(X, {"a": Y, "b": 2 * Y + X[:, 0]})
        near(m.predict(X, output=1).mean, m.predict(X).b.mean)
        near(m.predict(np.c_[X, np.ones(len(X))]).mean, m.predict(X).b.mean)
        self.assertEqual(m.loo().outputs.a.row[0], 0)
        labels = np.array(["low", "mid", "top"])[np.digitize(Y, [0.3, 1.2])]
        m = Model(X, labels, likelihood="bernoulli")
        p = m.predict(X)
        near(sum(p.probability.values()), np.ones(len(X)))
        self.assertGreater(np.mean(p.class_ == labels), 0.7)
        self.assertIs(m.models[0], m.models["low"])
        self.assertEqual(set(m.sample(X, 20, noise=True, seed=1).ravel()), {0, 1, 2})
        self.assertGreater(covary.score(labels, p).accuracy, 0.7)

    def test_a_prediction_is_scored_by_its_own_distribution(self) -> None:
        m = Model(X, np.exp(Y), transform="log")
        p, latent = m.predict(X), m.predict(X, latent=True)
        z = (Y - latent.mean) / latent.sd_obs
        near(covary.score(np.exp(Y), p).log_score,
             np.mean(-z * z / 2 - np.log(latent.sd_obs * np.sqrt(2 * np.pi)) - Y))
        p.mean[0] += 1
        self.assertRaisesRegex(ValueError, "changed", covary.score, np.exp(Y), p)

    def test_draws_follow_pythons_seed(self) -> None:
        m = Model(X, Y)
        random.seed(1)
        first, second = m.sample(X), m.sample(X)
        random.seed(1)
        near(m.sample(X), first)
        self.assertFalse(np.allclose(first, second))

    def test_mcmc(self) -> None:
        m = Model(X, Y, kernel=K.se(length=covary.param(prior=covary.lognormal(0, 1))))
        run = m.mcmc(draws=200, chains=2, warmup=50, seed=1)
        self.assertEqual((len(run), run["noise"].shape), (200, (200,)))
        near(np.sqrt(run.draws["noise"]).mean(), 0.1, 0.04)
        near(run.predict(X).mean, Y, 0.3)
        near(pickle.loads(pickle.dumps(run))["noise"], run["noise"])
        self.assertEqual(len(run.continue_(draws=100)), 300)

    def test_bayes_factors(self) -> None:
        runs = [Model(X, Y, kernel=kernel).mcmc(draws=400, marginal=True, seed=1)
                for kernel in ("white{variance=fixed(0)}", "se")]
        ranking = covary.compare(*runs)
        self.assertEqual([row.index for row in ranking], [1, 0])
        self.assertIs(ranking.best, runs[1])
        near(ranking[1].log_bayes_factor, runs[0].log_marginal - runs[1].log_marginal)


class Periods(Case):
    def test_the_periodogram_is_of_data_or_of_residuals(self) -> None:
        t = np.sort(np.random.default_rng(1).uniform(0, 100, 80))
        y = 3 * np.sin(2 * np.pi * t / 11) + np.sin(2 * np.pi * t / 3)
        self.assertAlmostEqual(covary.periodogram(t, y).peaks["period"][0], 11, delta=0.1)
        m = Model(x=t, y=y, kernel=K.cosine(period=11, variance=9), noise=0.5)
        self.assertAlmostEqual(covary.periodogram(model=m, x=0).peaks["period"][0], 3, delta=0.01)


class Failures(Case):
    def test_errors_have_fitting_types(self) -> None:
        m = Model(X, Y, kernel="se")
        self.assertRaisesRegex(TypeError, "covary.Model.*mean 'kernel'", Model, X, Y, kernal=1)
        self.assertRaisesRegex(ValueError, "NaN", Model, [1, 2], [1, np.nan])
        self.assertRaisesRegex(ValueError, "3 columns", m.predict, np.ones((2, 3)))
        self.assertRaises(OSError, covary.load, "absent.json")
        self.assertRaises(np.linalg.LinAlgError, Model([1, 1], [1, 2], noise=False).evidence)
        self.assertRaises(MemoryError, K.se(), np.zeros(3_000_000))
        self.assertRaisesRegex(KeyError, "did you mean 'noise'", m.params().__getitem__, "nose")
        self.assertRaises(TypeError, m.predict, object())
        self.assertRaises(OverflowError, m.fit, seed=2 ** 70)
        self.assertFalse(hasattr(m, "nothing") or hasattr(m.predict(X), "cov"))
        with m:
            self.assertEqual(len(m), len(X))
        self.assertRaisesRegex(ValueError, "closed", m.evidence)

    def test_a_fit_warns_at_the_callers_line(self) -> None:
        m = Model(X, Y, kernel=K.se(length=covary.param(max=0.2)))
        with self.assertWarnsRegex(covary.FitWarning, "se.length") as caught:
            m.fit()
        self.assertEqual(caught.filename, __file__)

    def test_a_functions_exception_comes_back_as_it_was(self) -> None:
        self.assertRaises(ZeroDivisionError, Model, X, Y, mean=lambda x: 1 / 0)
        self.assertRaises(ZeroDivisionError, K.warp(K.se, lambda x: 1 / 0), [1, 2])
        self.assertRaises(TypeError, K.warp(K.se, lambda x: None), [1, 2])


class Copies(Case):
    def test_copies_are_whole_and_independent(self) -> None:
        kernel = K.scale(K.warp(K.warp(K.se, math.sqrt), math.exp), math.cos)
        kernel += K.warp(K.ou, math.sin)
        models = [Model(X, Y), Model(X, Y > 1, likelihood="bernoulli"), Model(kernel="se"),
                  Model(X[:, 0], Y, kernel=kernel, mean={"f": decay, "params": {"start": 1}})]
        models[0].fit()
        for m, at in zip(models, [X, X, [1.5], [1.5]]):
            for twin in copy.copy(m), copy.deepcopy(m), pickle.loads(pickle.dumps(m)):
                near(twin.predict(at).sd, m.predict(at).sd)
                self.assertEqual(str(twin), str(m))
                twin.set({name: 0.123 for name in m.params() if "variance" in name})
                self.assertNotEqual(twin.params(), m.params())
        near(pickle.loads(pickle.dumps(kernel))([1, 2]), kernel([1, 2]))

    def test_a_function_lives_as_long_as_what_holds_it(self) -> None:
        m = Model([1, 2], [1, 2], kernel=K.warp(K.se(length=1), functools.partial(pow, exp=2)))
        k, twin = m.kernel(), m.clone()
        del m
        near(k([1], [2]), twin.kernel()([1], [2]))
        near(k([1], [2]) / k([1]), [[math.exp(-4.5)]])

    def test_very_many_models_keep_their_own_rows(self) -> None:
        models = [Model([0], [i], mean=lambda x, i=i: i, kernel="se") for i in range(300)]
        near([m.predict([9]).mean[0] for m in models], np.arange(300))


class Plugins(Case):
    def test_formulas_and_plugins_work_and_travel_with_a_pickle(self) -> None:
        program("plugin", "new", "mine")
        program("plugin", "build", "mine.c")
        mine, = covary.load_plugin("mine.so")
        bell = covary.define("bell", "exp(-(r/length)^2 / 2)", {"length": 1})
        near(bell(length=2)(X), se(X, X, 1, 2))
        self.assertTrue(bell().check()[0])
        m = Model(X, Y, kernel="mine + bell")
        m.fit(restarts=0)
        script = ("import pickle, sys; m, k = pickle.load(sys.stdin.buffer);"
                  "print([m.evidence(), k([0], [1]).item()])")
        shown = subprocess.run([sys.executable, "-c", script], stdout=subprocess.PIPE, check=True,
                               input=pickle.dumps((m, bell(length=1))))
        near(json.loads(shown.stdout), [m.evidence(), math.exp(-0.5)])
        Path("mine.so").unlink()
        self.assertEqual([Model(X, Y, kernel=str(mine)).solver() for _ in range(2)], ["dense"] * 2)
        self.assertRaises(ImportError, covary.load_plugin, "mine.c")

    def test_a_likelihood_from_a_formula(self) -> None:
        counts = np.random.default_rng(0).poisson(np.exp(Y))
        name = covary.define_likelihood("tally", "y * f - exp(f) - lgamma(y + 1)", support="counts")
        ours, theirs = (Model(X, counts, likelihood=likelihood, kernel="se{variance=1, length=1}",
                              inference="laplace") for likelihood in (name, "poisson"))
        near(pickle.loads(pickle.dumps(ours)).evidence(), theirs.evidence(), 1e-6)


class Searches(Case):
    def test_search_and_compare(self) -> None:
        t = np.linspace(0, 10, 60)
        y = np.sin(4 * t) + np.random.default_rng(0).normal(0, 0.1, 60)
        ranking = covary.search(t, y, kernels=[K.periodic, "ou"], count=4, terms=1)
        self.assertIs(ranking.best, ranking[0].model)
        near(ranking.best.describe()[0].period, np.pi / 2, 0.01)
        smooth, rough = Model(t, y, kernel="se"), Model(t, y, kernel="ou")
        ranking = covary.compare({"rough": rough, "smooth": smooth}, fit=True)
        self.assertEqual([row.name for row in ranking], ["smooth", "rough"])
        self.assertIs(ranking.best, smooth)
        near(smooth.evidence(), ranking[0].evidence)

    def test_minimize_takes_the_programs_steps(self) -> None:
        def loss(x: covary.Point) -> Any:
            return (math.log(x.rate) + 5) ** 2 + (x["depth"] - 3) ** 2, {"twice": 2 * x[0]}
        best, value, history = covary.minimize(loss, budget=10, bounds={
            "depth": (1, 8, {"integer": True}), "rate": (1e-5, 1, {"log": True})})
        near(value, float(program("-e", """print(("%.17g"):format((select(2, gp.minimize(
          function(x) return (math.log(x.rate) + 5)^2 + (x.depth - 3)^2 end, {budget = 10,
          bounds = {rate = {1e-5, 1, log = true}, depth = {1, 8, integer = true}}})))))""")))
        self.assertEqual(value, loss(pickle.loads(pickle.dumps(best)))[0])
        near(history.twice, 2 * history.depth)

    def test_a_point_is_an_array_in_the_order_of_its_bounds(self) -> None:
        bounds = {"z": (0, 1), "a": (10, 11), "k": {"levels": [20, 30]}}
        history = covary.minimize(lambda x: np.sum((1 - x) ** 2) + (2 * x[:2])[0], bounds,
                                  budget=4)[2]
        near(history.y, sum((1 - history[name]) ** 2 for name in bounds) + 2 * history.z)
        self.assertEqual(len(covary.optimizer(np.array([[0, 1], [2, 3]])).ask()), 2)

    def test_failures_are_recorded_unless_all_fail(self) -> None:
        history = covary.minimize(lambda x: math.sqrt(x[0]), [(-1, 1)], budget=6)[2]
        self.assertEqual(set(history.status), {"ok", "failed"})
        with self.assertRaisesRegex(ValueError, "every evaluation failed") as caught:
            covary.minimize(lambda x: 1 / 0, [(0, 1)], budget=3)
        self.assertIsInstance(caught.exception.__cause__, ZeroDivisionError)

    def test_several_objectives_give_the_pareto_set(self) -> None:
        points, values, history = covary.minimize(
            lambda x: (x[0] ** 2, -(x[0] - 1) ** 2), [(-1, 2)], budget=10, reference=(1, -1),
            objectives=["cost", "gain"], maximize=[False, True], noise=[0, 0])
        assert isinstance(points, covary.ParetoSet) and values is not None
        self.assertEqual(len(history.gain), 10)
        near(values, [[x[0] ** 2, -(x[0] - 1) ** 2] for x in points])
        near(points.table().cost, values[:, 0])
        self.assertTrue(0.65 < points.hypervolume < 5 / 6)

    def test_ask_and_tell(self) -> None:
        o = covary.optimizer({"heat": (20, 90), "fluid": ["oil", "water"]})
        first, second = o.ask(2)
        first.heat = 25
        o.tell(first, 1.0)
        self.assertEqual([dict(x) for x in o.pending()], [dict(second)])
        self.assertEqual((o.best()[0].heat, o.best()[1]), (25, 1))


class Completeness(Case):
    """The library says which methods and options there are."""

    def test_every_function_and_method_of_lua_is_here(self) -> None:
        script = "for name in pairs(%s) do print(name) end"
        m = Model(X, Y)
        for name in program("-e", script % "require('covary.model').methods").split():
            self.assertIn(name, dir(m))
            self.assertTrue(callable(getattr(m, name)), name)
        for name in program("-e", script % "require 'covary'").split():
            self.assertTrue(hasattr(covary, name), name)

    def test_every_option_of_lua_is_here_and_no_other(self) -> None:
        m = Model(X, Y)
        calls: dict[str, Any] = {"gp.model(o)": Model}
        for name in "fit", "mcmc", "cv", "add", "observe":
            calls[f"m:{name}(o)"] = getattr(m, name)
        for name in "predict", "sample":
            calls[f"m:{name}({{1}}, o)"] = functools.partial(getattr(m, name), X)
        for lua, python in calls.items():
            listed = program("-e", f"""local m, o = gp.model{{x = {{1, 2}}, y = {{1, 2}}}}, {{}}
              local options = require "covary.options"
              function options.check(_, given, allowed)
                for name, kind in pairs(allowed) do print(name, kind) end
                os.exit(true)
              end
              {lua}""")
            kinds = dict(line.split("\t") for line in listed.splitlines())
            for name, kind in kinds.items():
                with self.assertRaisesRegex(ArithmeticError, "arrived", msg=f"{lua}: {name}"):
                    python(**{name: Probe()})
                if {"integer", "string"} <= set(kind.split("|")):
                    self.assertIn(name, covary._options.POSITIONS, "it would count from 1")
            code = getattr(python, "func", Model.__init__ if python is Model else python).__code__
            for name in code.co_varnames[code.co_argcount:][:code.co_kwonlyargcount]:
                self.assertIn(name.removesuffix("_"), [*kinds, "output"], lua)


class Probe:
    """A value that tells when it is handed to the library."""

    def _lower(self, session: object) -> None:
        raise ArithmeticError("arrived")


if __name__ == "__main__":
    unittest.main()
