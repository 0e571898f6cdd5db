"""Arrays of any layout and type, data frames, and what is shown."""
import datetime
import decimal
import gc
import io
import unittest
import weakref
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import Case, near, program, surface
from matplotlib import pyplot

import covary
from covary import Model

X, Y = surface(30)


def frame() -> Any:
    return pd.DataFrame({"day": pd.date_range("2024-01-01", periods=30, freq="36h"),
                         "depth": X[:, 1], "site": ["north", "süd", "east"] * 10, "y": Y})


class Arrays(Case):
    def test_any_layout_and_number_type(self) -> None:
        x = np.round(X * 10)
        expected = Model(x, Y).predict(x).mean
        frozen = x.copy()
        unaligned = np.zeros(x.nbytes + 1, np.uint8)[1:].view(float).reshape(x.shape)
        frozen.flags.writeable, unaligned[:] = False, x
        for form in [np.asfortranarray(x), np.repeat(x, 2, 0)[::2], x[::-1].copy()[::-1], frozen,
                     unaligned, x.tolist(), list(x), list(map(tuple, x)), pd.DataFrame(x),
                     np.ma.array(x), [[decimal.Decimal(a) for a in row] for row in x],
                     *(x.astype(kind) for kind in ["f2", "f4", ">f8", "g", "i1", "u8", object]),
                     np.rec.fromarrays(x.T, names="b,a"), {"b": x[:, 0], "a": list(x[:, 1])}]:
            m = Model(form, pd.Series(Y))
            near(m.predict(form).mean, expected)
            near(m.predict(x).mean, expected)
        near(Model(x, Y[:, None]).predict(x).mean, expected)
        self.assertEqual(Model(x, Y).predict(x[:0]).mean.shape, (0,))
        self.assertRaisesRegex(TypeError, "complex", Model, x + 1j, Y)
        self.assertRaisesRegex(ValueError, "shape", Model, x[None], Y)
        self.assertRaisesRegex(ValueError, "NaN", Model, x, np.ma.array(Y, mask=Y > 1))

    def test_large_arrays_are_lent_and_given_back(self) -> None:
        m, at = Model(X[:, 0], Y), np.linspace(0, 3, 50_000)
        before, watch = at.copy(), weakref.ref(at)
        mean = m.predict(at).mean
        near(at, before, 0)
        del at
        self.assertIsNone(watch())
        expected = m.predict(before[::1000]).mean
        del m
        gc.collect()
        Model(X[:, 0], -Y).predict(before)
        near(mean[::1000], expected)


class Frames(Case):
    def test_a_frame_gives_what_its_file_gives(self) -> None:
        data = frame()
        data.loc[3, "y"], data.loc[5, "site"], data.loc[7, "day"] = np.nan, None, pd.NaT
        data.to_csv("data.csv", index=False)
        expected = program("-e", "print(gp.model{data = gp.read 'data.csv', x = 'rest', y = 'y'})")
        zoned = data.day.dt.tz_localize("UTC").dt.tz_convert(
            datetime.timezone(datetime.timedelta(hours=5)))
        for form in [data, data.convert_dtypes(), data.astype({"site": "category"}),
                     data.astype(object), data.assign(day=zoned), pd.read_csv("data.csv"),
                     covary.read("data.csv"), data.set_axis(range(100, 70, -1))]:
            m = Model(data=form, x="rest", y="y")
            self.assertEqual(str(m) + "\n", expected)
        self.assertEqual(list(m.loo().row[:4]), [0, 1, 2, 4])
        near(np.isnan(m.predict(data[data.columns[::-1]]).mean).nonzero()[0], [5, 7])
        back = pd.DataFrame(m.data())
        self.assertEqual(back.values.tolist(), data.dropna().values.tolist())
        near(m.predict({"day": data.day[1], "depth": X[1, 1], "site": "süd"}).mean,
             m.predict(data[1:2]).mean)

    def test_columns_by_position_and_numbers_as_categories(self) -> None:
        data = frame().assign(gears=[3, 5] * 15)
        named = Model(data=data, x=data.columns[[1, 4]], y="y", levels="gears")
        near(Model(data=data, x=[1, 4], y=3, levels=4).evidence(), named.evidence())
        data["gears"] = data.gears.astype("category")
        near(Model(data[["depth", "gears"]], data.y).predict([[1, 5]]).mean,
             named.predict({"depth": 1, "gears": 5}).mean)

    def test_ordered_categories_keep_their_order(self) -> None:
        grades = pd.cut(frame().y, [-9, 0.3, 1.2, 9], labels=["poor", "fair", "good"])
        m = Model(data=frame().assign(y=grades), x="depth", y="y", likelihood="ordinal")
        same = Model(X[:, 1], grades.cat.codes, likelihood="ordinal")
        near(m.evidence(), same.evidence())

    def test_categories_are_in_the_order_of_their_codes(self) -> None:
        data = frame().assign(
            site=pd.Categorical(frame().site, ["süd", "west", "north", "east"]),
            ill=pd.Categorical(np.where(Y > 0.8, "case", "control"), ["control", "case"]),
            mesh=pd.Categorical(["rough", "fine"] * 15, ["rough", "fine"], ordered=True))
        for m in (Model(data[["depth", "site"]], Y), Model(data=data, x="rest", y="y"),
                  Model(data=data, x=[1, 2], y=3), Model(data=data[["site", "y"]]),
                  Model(data=data.assign(k=[3, 5] * 15), x=["site", "k"], y="y", levels="k")):
            self.assertEqual(m.correlations().site.levels, ["süd", "north", "east"])
        m = Model(data=data, x="depth", y="y", mean={"terms": ["site"]})
        self.assertEqual(set(m.coefficients()[0]), {"constant", "site[north]", "site[east]"})
        m = Model(data=data.assign(y=data.y.mask(data.site == "süd")), x="site", y="y")
        self.assertEqual(m.correlations().site.levels, ["north", "east"])
        p = Model(data=data, x="depth", y="ill", likelihood="bernoulli").predict(data)
        near(p.mean, Model(data.depth, Y > 0.8, likelihood="bernoulli").predict(data.depth).mean)
        self.assertEqual(list(p.probability), ["control", "case"])
        options: Any = {"x": "depth", "y": "y", "output": "mesh", "fidelity": True}
        near(Model(data=data, **options).evidence(),
             Model(data=data.assign(mesh=data.mesh.cat.codes), **options).evidence())
        self.assertRaisesRegex(ValueError, r"levels=\{'mesh': \[CHEAP", Model, **options,
                               data=data.assign(mesh=data.mesh.cat.as_unordered()))

    def test_categories_that_spell_dates_stay_categories(self) -> None:
        days = ["2024-01-31", "2024-02-01", "2024-03-01"] * 10
        data = frame().assign(day=pd.Categorical(days))
        for m in Model(data[["depth", "day"]], Y), Model(data=data, x=["depth", "day"], y="y"):
            self.assertEqual(m.correlations().day.levels, days[:3])

    def test_periods_and_durations_are_no_categories(self) -> None:
        for step in "Q", "W", "M":
            periods = pd.period_range("2000", periods=30, freq=step)
            expected = Model(periods.to_timestamp(), Y).predict(periods.to_timestamp()).mean
            near(Model(periods, Y).predict(list(periods)).mean, expected)
        hours = pd.to_timedelta(np.arange(30), "h")
        m = Model(hours.astype(object), Y)
        for moment in hours[6], datetime.timedelta(hours=6), np.timedelta64(6 * 3600 * 10**9, "ns"):
            near(m.predict([moment]).mean, Model(np.arange(30) / 24, Y).predict(0.25).mean)

    def test_a_row_is_one_point_and_one_value_serves_a_column(self) -> None:
        data = frame()
        m = Model(data=data, x="rest", y="y")
        near(m.predict(data.iloc[4]).mean, m.predict(data[4:5]).mean)
        near(m.predict({"day": data.day[0], "depth": data.depth, "site": "east"}).mean,
             m.predict(data.assign(day=data.day[0], site="east")).mean)
        m = Model(data=data, x="depth", y="y")
        near(m.predict(data[["y", "depth"]].iloc[4]).mean, m.predict(data[4:5]).mean)
        near(m.predict(data.set_index("site").depth).mean, m.predict(data).mean)

    def test_a_number_that_names_one_column_and_counts_to_another_is_refused(self) -> None:
        data = pd.DataFrame(np.c_[X, Y, -Y])
        near(Model(data=data, x=1, y=2).evidence(), Model(X[:, 1], Y).evidence())
        self.assertRaisesRegex(ValueError, "write '1'", Model, data=data[[1, 2, 3]], x=1, y=2)
        near(Model(data=data[[1, 2, 3]], x="1", y="2").evidence(), Model(X[:, 1], Y).evidence())

    def test_a_category_is_given_by_name_or_by_position(self) -> None:
        m = Model(frame()[["depth", "site"]].to_numpy(), Y)
        near(m.predict([[1, 0], [2, 1]]).mean, m.predict([[1, "east"], [2, "north"]]).mean)
        self.assertEqual(m.add(np.array([[1, 2]]), [0]).data().x2[-1], "süd")

    def test_a_model_does_not_follow_later_changes_to_its_frame(self) -> None:
        data = {"x": np.arange(40_000.0), "y": np.zeros(40_000), "part": np.arange(40_000.0) % 2}
        m = Model(data=data, x="x", y="y", kernel="ou{variance=1, length=1}", noise=1)
        m.remove(slice(4, None))
        data["part"][:] = 0
        self.assertEqual(list(m.clone().cv("part").fold), [0, 1, 0, 1])

    def test_a_marker_of_gaps_in_a_file_is_not_taken_for_data(self) -> None:
        Path("data.csv").write_text("x,y\n" + "".join(
            f"{i},{-999 if i in (3, 9) else y}\n" for i, y in enumerate(Y)))
        self.assertRaisesRegex(ValueError, "-999", covary.read, "data.csv")
        self.assertEqual(len(Model(data=covary.read("data.csv", missing=-999))), 28)


class Shown(Case):
    def test_a_notebook_gets_tables_in_which_names_stay_text(self) -> None:
        m = Model(data=frame().rename(columns={"y": "<b>"}), x=["depth", "site"], y="<b>")
        shown = m._repr_html_()
        self.assertIn("&lt;b&gt;", shown)
        for word in ["matern52.variance", "<table>", "evidence", "north"]:
            self.assertIn(word, shown)

    def test_a_plot_draws_the_prediction_on_the_axis_given(self) -> None:
        m = Model(data={"$t_$": X[:, 0], "y": Y}, x="$t_$", y="y")
        figure, ax = pyplot.subplots()
        self.assertIs(m.plot(ax=ax, from_=-1, to=4), ax)
        curve = max(ax.lines, key=lambda line: len(line.get_xdata()))
        near(curve.get_xdata()[[0, -1]], [-1, 4])
        near(curve.get_ydata(), m.predict(curve.get_xdata()).mean)
        figure.savefig(io.BytesIO())
        self.assertRaisesRegex(ValueError, "2 panels", Model(X, Y).plot, ax=ax)

    def test_every_kind_of_plot(self) -> None:
        m = Model(data=frame(), x="day", y="y", kernel="se + ou")
        drawn = [m.plot(kind) for kind in ["fit", "samples", "components", "residuals", "kernel"]]
        drawn += [Model(X, Y).plot(), m.kernel().plot(), m.plot("evidence", params="noise")]
        for axes in drawn:
            self.assertTrue(all(ax.has_data() for ax in np.ravel(axes)))
        corner = m.mcmc(draws=40, warmup=20, seed=1).plot(params=["noise", "se.length"])
        self.assertEqual([ax.has_data() for ax in corner], [True, False, True, True])
        pyplot.close("all")
        m.plot(file="fit.svg")
        self.assertIn("<svg", Path("fit.svg").read_text())


if __name__ == "__main__":
    unittest.main()
