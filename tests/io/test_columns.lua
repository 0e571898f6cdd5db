-- Columns that are not what they seem: an index, markers of gaps, and dates without hyphens.
local gp = require "covary"
local T = require "testing"
local R = dofile(T.source .. "/tests/io/reading.lua")

local read, gives = R.read, R.gives

local function covary(words) return T.run(T.quote(T.program) .. " " .. words) end

local function rows(header, count, row)
  local lines = {header}
  for i = 1, count do lines[i + 1] = table.concat({row(i)}, ",") end
  return table.concat(lines, "\n") .. "\n"
end

local function inputs(given) return table.concat(gp.names(gp.model(given):data()), " ") end

local function indexed(header)
  return rows(header, 8, function(i) return i - 1, 2400 + i, math.sin(i), i % 3 end)
end

T.test("an index is no input", function()
  for _, name in ipairs{"", '""', "Unnamed: 0"} do
    local t = read(indexed(name .. ",t,v,w"))
    T.equal(inputs{data = t, x = "rest", y = "v"}, "t w v")
    T.equal(inputs{data = t[t.w:gt(0)], x = "rest", y = {"v", "w"}}, "t output value")
    t.w = nil
    T.equal(inputs{data = t}, "t v")
    gp.write(T.file("again.csv"), t)
    T.equal(inputs{data = gp.read(T.file("again.csv"))}, "t v")
  end
  T.equal(inputs{data = read(indexed ",t,v,w"), x = {1, "t"}, y = "v"}, "1 t v")
  T.equal(inputs{data = read ",v\n2020-01-01,1\n2020-01-02,3\n"}, "1 v")
end)

T.test("pandas' numbered columns keep their names", function()
  local t = read ",0,1\n0,1.5,2\n1,3.5,7\n"
  T.near({t["0"], t["1"]}, {{1.5, 3.5}, {2, 7}})
  T.equal(inputs{data = t}, "0 1")
  gp.write(T.file("again.csv"), t)
  T.equal(inputs{data = gp.read(T.file("again.csv"))}, "0 1")
  T.near(read(",0\n0,1.5\n1,3.5\n")["0"], {1.5, 3.5})
end)

T.test("suggested rows leave the index without a name", function()
  T.file("in.csv", ",a,y\n0,0.1,3\n1,0.9,2\n")
  T.equal(covary "suggest in.csv --bounds a=0:1":match("[^\n]*"), ",a,y")
end)

T.test("one column never serves twice, nor as an index", function()
  local m = gp.model{data = read(indexed ",t,v,w"), x = {1, "t"}, y = "v"}
  T.equal(#m:predict(read ",t\n0,2401\n").mean, 1)
  T.fails(function() m:predict(read "t\n2401\n") end, "'t' cannot serve as both '1' and 't'")
  T.fails(function() m:predict(read "u,t\n5,2401\n") end, "had no name")
  m:save(T.file("m.json"))
  T.file("new.csv", "t\n2401\n")
  T.contains(select(2, covary "predict m.json new.csv"), "cannot serve as both")
  m = gp.model{data = {a = {1, 2}, A = {4, 3}, y = {1, 2}}, x = {"a", "A"}, y = "y"}
  T.fails(function() m:predict{a = {1}} end, "cannot serve as both")
end)

local function marked(marker, others)
  return rows("x,y", 12, function(i) return i, i % 3 == 0 and marker or (others or 1) + i / 8 end)
end

T.test("a new model refuses a marker that repeats far out", function()
  for marker in ([[-999 -999.9999 99.0 -9.99 9999 99999999 -999.25 -999.9000244 -9.99e5 -32768 32767
    -3276.8 65535 255 -2147483648 -9223372036854775808
    1e20 1E31 1.70141e38 -3.4028235e38 9.96921e36]]):gmatch("%S+") do
    local text = marked(marker)
    T.fails(function() gp.model{data = read(text)} end, "in.csv", "line 4",
            "'y' has " .. marker .. " in 4 rows",
            ('missing="%s"'):format(marker), ('keep_value="%s"'):format(marker))
    T.equal(#gp.model{data = read(text, {missing = marker})}, 8)
    T.equal(#gp.model{data = read(text, {keep_value = tonumber(marker)})}, 12)
  end
end)

T.test("whatever the column's use, and though another marker lies beyond", function()
  local t = read(rows("x,y,u,w", 9, function(i)
    return i, i % 2, ({-999, -999, -9999, 1e30})[i] or 1000 * i, i
  end))
  for _, given in ipairs{{x = "u", y = "y"}, {x = "x", y = {"w", "u"}},
                         {x = "rest", y = {"y", "w"}},
                         {x = "x", y = "w", errors = "u"}, {x = "x", y = "w", mean = {terms = "u"}},
                         {x = "u", y = "y", likelihood = "bernoulli"}} do
    given.data = t[t.x:gt(1)]
    T.fails(function() gp.model(given) end, "'u' has -999 in 2 rows")
  end
  T.equal(#gp.model{data = t, x = "x", y = "w"}, 9)
  T.equal(#gp.model{data = t[t.x:gt(4)], x = "x", y = "u"}, 5)
end)

T.test("honest numbers are no markers", function()
  for _, column in ipairs{"99 3 99 90", "99 99", "98 99 99", "-999 1 2", "0 128 255 255", "0 9 9 1",
                          "1e19 1e20 1e20 1e21 1e21", "2e30 2e30 1.9e30", "-99 -99 -80 60",
                          "0.5 0.51 0.99 0.99", "1 2 1000 1000", "1 2 inf inf"} do
    T.equal(R.notes(read("u\n" .. column:gsub(" ", "\n"))), "")
  end
end)

T.test("a lone marker, or a repeated one of no known shape, gets a note", function()
  local lone = rows("x,y", 12, function(i) return i, i == 4 and -9999 or i end)
  for text, said in pairs{[lone] = "-9999 in 1 row (from line 5)", [marked(-200)] = "-200 in 4",
                          [marked(-200, -5)] = "-200 in 4"} do
    T.contains(R.notes(read(text)), said)
    T.equal(#gp.model{data = read(text)}, 12)
    T.equal(R.notes(read(text, {keep_value = said:match("%S+")})), "")
  end
  T.equal(R.notes(read(rows("u", 12, function(i) return math.max(5 * i - 30, -20) end))), "")
end)

T.test("a word that fills most of a column is named as a likely gap", function()
  T.file("in.csv", rows("x,y", 9, function(i) return i, i % 3 == 0 and i or "MM" end))
  T.contains(select(2, covary "evidence in.csv"), "--missing MM")
  T.contains(covary "evidence in.csv --missing MM --json", '"rows": 3')
end)

T.test("arrays, stored models, added rows and an optimiser's results are exempt", function()
  local t = read(marked(-999))
  T.equal(#gp.model{x = t.x, y = t.y}, 12)
  T.equal(#gp.model{data = {x = t.x, y = t.y}}, 12)
  gp.model{data = read(marked(-999), {keep_value = -999}), noise = 1}:save(T.file("m.json"))
  local m = gp.load(T.file("m.json"))
  T.equal(#m:add{data = t}, 24)
  T.equal(#gp.model{data = m:data()}, 24)
  T.equal(select(3, covary "predict m.json in.csv"), 0)
  T.equal(select(3, covary "suggest in.csv --bounds x=0:20 -y y"), 0)
end)

T.test("classes that are numbers read back from a prediction", function()
  T.file("in.csv", rows("x,c", 20, function(i) return i, math.sin(i / 3) > 0 and 1 or -1 end))
  covary "evidence in.csv --likelihood bernoulli --classes -1,1 -k 'se{variance=9}' -o m.json"
  local predicted = covary "predict m.json in.csv"
  T.equal(predicted:find("'"), nil)
  T.near(gp.read("out", {contents = predicted}).class[{4, 14}], {1, -1})
end)

T.test("the program names its flags, and they work", function()
  T.file("in.csv", marked "-3.4e38")
  local _, said, status = covary "evidence in.csv"
  T.equal(status, 1)
  T.contains(said:match("[^\n]*\n$"), "--missing '-3.4e38'", "--keep-value '-3.4e38'")
  T.contains(covary "evidence in.csv --missing -3.4e38 --json", '"rows": 8')
  T.contains(covary "evidence in.csv --keep-value -3.4e38 --json", '"rows": 12')
  T.file("in.csv", "x,y\n1,2\n2,3*\n3,5\n")
  T.contains(select(2, covary "evidence in.csv"), '--flags "*"')
  T.contains(covary "evidence in.csv --flags '*' --json", '"rows": 3')
end)

for form, case in pairs{
  ["20231231"] = "2023-12-31", ["20231231.0"] = "2023-12-31", ["202312"] = "2023-12-01",
  ["2023365"] = "2023-12-31", ["2024-060"] = "2024-02-29", ["2023123118"] = "2023-12-31T18:00:00",
  ["202312311805"] = "2023-12-31T18:05:00", ["20231231180530"] = "2023-12-31T18:05:30",
} do
  for _, name in ipairs{"date", "MESS_DATUM", "obsTime", "YYYYMMDD", "YEARMODA"} do
    gives(form .. " under " .. name, name .. ",v\n,1\n" .. form .. ",2\n",
          name .. ",v ,1 " .. case .. ",2")
  end
  gives(form .. " under another name", "id\n" .. form, "id " .. form:gsub("%.0$", ""))
end

-- The weeks are those of GNU date's +%G-W%V-%u.
for form, case in pairs{
  ["2020-W53-7"] = "2021-01-03", ["2025W011"] = "2024-12-30", ["1960-W01"] = "1960-01-04",
  ["20231231T1805"] = "2023-12-31T18:05:00", ["20231231T180530.5Z"] = "2023-12-31T18:05:30.500",
  ["2023-12-31T18"] = "2023-12-31T18:00:00", ["2023-12-31T18:05.5"] = "2023-12-31T18:05:30",
  ["20240101T0130+0530"] = "2023-12-31T20:00:00", ["2023-365T18:00"] = "2023-12-31T18:00:00",
} do
  gives(form, "t,v\n" .. form .. ",1\n", "t,v " .. case .. ",1")
  T.test("gp.days of " .. form, function() T.equal(gp.days(form), gp.days(case)) end)
end

gives("a day that is none", "date\n20230227\n20230228\n20230229\n",
      "date 20230227 20230228 20230229", "'20230229' on line 4")
gives("a week that is none", "t\n2023-W53\n", "t 2023-W53")
gives("Julian days and Unix times", "date,time\n2455001,1701011200\n",
      "date,time 2455001,1701011200")
gives("thousands in a date", 'date,v\n"20,231,231",1.5\n', "date,v 2023-12-31,1.5")
gives("short years", "date\n231231\n", "date 2023-12-31", nil, {century = 1950})
gives("numbers=", "date\n20231231\n", "date 20231231", nil, {numbers = "date"})
gives("a marker among dates", "date,v\n20231231,1\n99999999,2\n", "date,v 2023-12-31,1 ,2", nil,
      {missing = 99999999})

T.test("a stored model reads such a column as when it was fitted", function()
  local text = "date,v\n20231229,1\n20231230,2\n20231231,4\n20240101,3\n20240102,0\n"
  local plain, dated = read(text, {numbers = "date"}), read(text)
  local kernel = gp.kernel "se{length=2}"
  for _, given in ipairs{{data = plain}, {x = plain.date, y = plain.v},
                         {data = dated}, {x = dated.date, y = dated.v},
                         {data = plain, levels = "date"}, {data = dated, levels = "date"}} do
    given.kernel, given.noise = not given.levels and kernel or nil, 1e-9
    gp.model(given):save(T.file("m.json"))
    local m = gp.load(T.file("m.json"))
    local new = dated[{3, 4}]
    new.v = nil
    T.near(m:predict(new).mean, {4, 3}, 1e-4)
    T.near(m:predict(new.date).mean, {4, 3}, 1e-4)
    T.file("new.csv", "date\n20231231\n")
    local predicted = gp.read("out", {contents = covary "predict m.json new.csv"})
    T.near(predicted.mean, {4}, 1e-4)
  end
end)

T.test("added values of y are read as the model's own were", function()
  local text = "x,date\n1,20231230\n2,20231231\n"
  for _, data in ipairs{read(text, {numbers = "date"}), read(text)} do
    gp.model{data = data, noise = 1}:save(T.file("m.json"))
    local new = read(text)
    local m = gp.load(T.file("m.json")):add{data = new}:add{x = new.x, y = new.date}
    T.near(m:data().date[{3, 4, 5, 6}], data.date[{1, 2, 1, 2}])
  end
end)

T.test("a date that is written as a number does not pass for days", function()
  local t = read "date,v\n20231231,1\n20240101,2\n"
  local m = gp.model{data = t}
  T.fails(function() t.date:ge(20240101) end, "20240101", '"2024-01-31"')
  T.fails(function() m:predict{20240101} end, "20240101", '"2024-01-31"')
  T.near(t.date:ge("2024-01-01"), {0, 1})
  T.near(m:predict{"2024-01-01"}.mean, m:predict{19723}.mean)
  local unnamed = read(rows("id", 12, function(i) return 20240100 + i end))
  T.contains(R.notes(unnamed), "if 20240101 is a date")
end)

T.test("days in a matrix are refused by a stored model that took dates as numbers", function()
  local text = "date,u,v\n20231230,1,2\n20231231,2,4\n20240101,1,3\n"
  local plain, dated = read(text, {numbers = "date"}), read(text)
  gp.model{x = gp.stack(plain.date, plain.u), y = plain.v, noise = 1e-9}:save(T.file("m.json"))
  local m = gp.load(T.file("m.json"))
  T.near(m:predict(gp.stack(plain.date, plain.u)).mean, plain.v, 1e-4)
  T.fails(function() m:predict(gp.stack(dated.date, dated.u)) end, "input 1 is in days")
end)

T.done()
