local gp = require "covary"
local T = require "testing"
local commands = dofile(T.source .. "/tests/command/commands.lua")

local function suggested(words, input)
  local output, notes = commands.output("suggest " .. words, input)
  return gp.read(T.file("next.csv", output), {header = true}), notes
end

T.test("a shell loop finds a maximum", function()
  T.file("runs.csv", "x,gain\n")
  local _, errors, status = T.run(([[
    for i in $(seq 10); do
      x=$(%s suggest runs.csv --bounds x=-2:3 --maximize | tail -n 1 | cut -d, -f1)
      awk -v x=$x 'BEGIN { print x "," 1 - (x - 1) ^ 2 }' >> runs.csv
    done]]):format(T.quote(T.program)))
  T.equal(status, 0)
  T.contains(errors, "9 results, 0 failed, 0 pending; the best gain is")
  T.near(gp.read(T.file "runs.csv").gain:max(), 1, 1e-3)
end)

T.test("it adds no rows below a footer, and reads no endless table", function()
  local rows, suggest = "heat;yield\n30,5;1,2\n40,5;2,2\n", T.quote(T.program) .. " suggest "
  local append = suggest .. "e.csv --bounds heat=20:90 >> e.csv"
  for _, footer in ipairs{"\nchecked twice\n", "Total;3,4\n"} do
    local path = T.file("e.csv", rows .. footer)
    T.contains(select(2, T.run(append)), "ends in text that is no row")
    T.equal(T.read(path), rows .. footer)
  end
  T.file("e.csv", rows .. ";\n# checked twice\n")
  T.contains(select(2, T.run(append .. " && " .. append)), "2 results, 0 failed, 1 pending")
  T.contains(select(2, T.run("yes 1,2 | " .. suggest .. "- --bounds a=0:1")), "at most 16 MB")
end)

T.test("it goes on from a log as the optimizer would", function()
  local settings = {log = T.file("log.csv"), seed = 4, constraints = "cost <= 3", bounds = {
    {1e-3, 1, log = true, name = "rate"}, {1, 9, integer = true, name = "n"},
    {"oil", "water", name = "bath"}, {levels = {8, 16}, name = "size"}}}
  local o = gp.optimizer(settings)
  for i, x in ipairs(o:ask(14)) do
    if i > 1 then o:tell(x, i > 2 and x.rate + #x.bath - x.n or nil, x.n / 2) end
  end
  local words = " --bounds rate=1e-3:1:log,n=1:9:int --bounds 'bath=oil|water,size=8|16' --seed 4"
    .. " --constraint 'cost <= 3' -n 3"
  local rows, notes = suggested("log.csv" .. words)
  local piped = suggested("-" .. words, "cat log.csv")
  T.contains(notes, "12 results, 1 failed, 1 pending")
  for i, x in ipairs(o:ask(3)) do
    for name, value in pairs(x) do
      local compare = name == "rate" and T.near or T.equal
      compare(rows[name][i], value, 1e-4)
      T.equal(piped[name][i], rows[name][i])
    end
  end
end)

T.test("blank results are pending, and failed ones are not tried again", function()
  T.file("lab.csv", "n;Yield (%);who\n1;2,5;ann\n2;;bo\n3;NaN;ann\n4;failed;cy\n9;7;cy\n")
  local rows, notes = suggested("lab.csv --bounds n=1:6:int -y yield -n 4")
  T.near(rows.n:sort(), {5, 6})
  T.contains(notes, "2 results, 2 failed, 1 pending, 1 out of bounds", "is 2.5", "no more points")
  commands.refused(1, "suggest lab.csv --bounds n=1:4:int -y yield", "in the table already")
  commands.refused(2, "suggest lab.csv --bounds n=1:4:int", "with -y", "who")
  commands.refused(1, "suggest lab.csv --bounds n=1:4:int -y who", "line 2", "'ann'")
end)

T.test("an empty file gives the first experiments", function()
  T.file("empty.csv", "")
  local rows = suggested("empty.csv --bounds a=0:1,b=-5:-4 -n 6")
  assert(rows.a:sort():diff():min() > 0.04 and rows.b:min() >= -5 and rows.b:max() <= -4)
end)

T.test("the rows fit the table, and have no needless digits", function()
  T.file("own.csv", "Trials\n# by Ann\nwho;Yield;bath;Heat;time\nAnn;2,5;oil;20,5;1")
  local words = "suggest own.csv --bounds 'time=1:3:step=0.5,heat=20:90,bath=oil|a;b' -y yield -n 4"
  local header, rows = commands.output(words):match("^(.-\n)(.*)")
  T.equal(header, "who;Yield;bath;Heat;time\n")
  local rest, count = rows:gsub('"a;b"', "oil"):gsub(";;oil;%d%d,?%d?%d?%d?0?;[123],?5?\n", "")
  T.equal(rest .. count, "4")
  local before = T.read(T.file "own.csv")
  commands.output(words .. " >> own.csv")
  T.equal(T.read(T.file "own.csv"), before .. "\n" .. rows)
  T.contains(select(2, commands.output(words)), "1 result, 0 failed, 4 pending")
end)

T.test("rounding keeps within the bounds, however narrow or wide", function()
  T.file("ends.csv", "a,b,y\n1e6,1e-3,3\n1e6,1e-4,2\n1e6,1e-5,1\n1e6,1e-6,0\n")
  local low = 1.2345649e-9
  local rows = suggested("ends.csv --initial 2 -n 5 --bounds a=1e6:1000000.001,b=" .. low
                         .. ":1:log")
  assert(rows.b:min() >= low and rows.a:min() >= 1e6 and rows.a:max() <= 1000000.001)
  assert(rows.a:max() > 1e6)
end)

T.test("a loop that starts from an empty file goes on, with the header or without", function()
  for _, sink in ipairs{">> grow.csv", "| tail -n +2 >> grow.csv"} do
    T.file("grow.csv", "")
    local words = "suggest grow.csv --bounds 'bath=oil|air,a=0:1' -y gain --constraint 'cost <= 1' "
    for _ = 1, 3 do commands.output(words .. sink) end
    T.run("sed -i '$ s/,,$/,4,0/' grow.csv")
    local output, notes = commands.output(words)
    T.contains(output, "bath,a,gain,cost\n")
    T.contains(notes, "1 result, 0 failed, 2 pending; the best gain is 4")
  end
end)

T.test("a sheet with units serves before its first result, and after", function()
  for _, start in ipairs{"heat,bath,yield\nC,,%\n", "Trials\nheat;bath;yield\n(°C);-;(g)",
                         "heat,bath,yield\r\n1/s,,\r\n", "heat,bath,yield\nwidgets,,blobs\n",
                         "heat,bath,yield\nC,,g\ndouble,,double\n", "# to do"} do
    local path = T.file("units.csv", start)
    local words = "suggest units.csv --bounds 'heat=20:90:int,bath=oil|air' -y yield"
    T.contains(select(2, commands.output(words .. " >> units.csv")), "0 results, 0 failed, 0 pend")
    T.contains(select(2, commands.output(words .. " >> units.csv")), "0 results, 0 failed, 1 pend")
    local o = gp.optimizer{bounds = {heat = {20, 90}, bath = {"oil", "air"}}, y = "yield",
                           log = path}
    o:tell(o:pending()[1], 7, {hours = 2})
    T.equal(o:history().hours[1], 2)
    T.contains(select(2, commands.output(words)), "1 result, 0 failed, 1 pending")
    T.equal(T.read(path):sub(1, 5), start:sub(1, 5))
  end
  for row, message in pairs{["3O,oil,"] = "'3O'", ["hot,oil,"] = "'hot'", ["C,,failed"] = "line 2",
                            ["1e-05,,"] = "bath has no value",
                            ["30,oil,1\n40,oil,2\nhot,oil,"] = "correct it"} do
    T.file("slip.csv", "heat,bath,y\n" .. row)
    commands.refused(1, "suggest slip.csv --bounds 'heat=20:90,bath=oil|air'", "slip.csv", message)
  end
end)

T.test("rows that cannot be written are an error", function()
  T.file("some.csv", "a,y\n0.5,1\n")
  for _, sink in ipairs{"> /dev/full", "-o /dev/full"} do
    commands.refused(1, "suggest some.csv --bounds a=0:1 " .. sink, "No space left")
  end
  -- The table comes only when the reader of the rows has gone.
  local _, errors = T.run(("mkfifo gone; { cat gone some.csv | %s suggest - --bounds a=0:1; "
    .. "echo status $? >&2; } | { exec <&-; : > gone; }"):format(T.quote(T.program)))
  T.contains(errors, "Broken pipe", "status 1")
end)

T.test("slips are named", function()
  T.file("few.csv", "a,bath,y\n0.5,oyl,1\n")
  commands.refused(2, "suggest few.csv", "--bounds")
  commands.refused(2, "suggest few.csv --bounds a=0", "NAME=LOW:HIGH")
  commands.refused(2, "suggest few.csv --bounds a=1:0", "the lower first")
  commands.refused(2, "suggest few.csv --bounds a=0:1:lg", "not log, int or step")
  commands.refused(2, "suggest few.csv --bounds a=0:1 -n 0", "-n must be")
  commands.refused(2, "suggest few.csv --bounds a=0:1 --noise much", "--noise")
  commands.refused(2, "suggest few.csv --bounds a=0:1 -o few.csv", "is an input")
  commands.refused(1, "suggest few.csv --bounds b=0:1", "no column 'b'")
  commands.refused(1, "suggest few.csv --bounds 'bath=oil|air'", "line 2", "did you mean 'oil'")
  commands.refused(1, "suggest nothing.csv --bounds a=0:1", "nothing.csv", "an empty file")
  T.contains(select(2, commands.run("suggest - --bounds b=0:1", "cat few.csv")), "standard input")
end)

T.test("several objectives give the optimizer's rows, and their Pareto set", function()
  local path = T.file("trade.csv",
                      "x,cost,yield,who\n0,1,2,a\n1,2,1,b\n2,3,5,c\n3,4,6,d\n4,9,3,e\n")
  local words = "trade.csv --bounds x=0:5 --objectives cost,yield:max --reference 5,1"
  local rows, notes = suggested(words .. " -n 2")
  T.contains(notes, "3 in the Pareto set, with hypervolume 11")
  local o = gp.optimizer{bounds = {x = {0, 5}}, objectives = {"cost", "yield"}, log = path,
                         maximize = {false, true}, reference = {5, 1}}
  T.near(suggested(words .. " --pareto --plot set.svg").x, {0, 2, 3})
  T.contains(T.read(T.file "set.svg"), "yield (maximised)")
  for i, x in ipairs(o:ask(2)) do T.near(rows.x[i], x.x, 1e-3, 1) end
  T.contains(select(2, T.run(T.quote(T.program) .. " suggest trade.csv --bounds x=0:5 -y cost "
                             .. "--pareto")), "name them with --objectives")
end)

T.done()
