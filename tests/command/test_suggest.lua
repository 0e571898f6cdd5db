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
      x=$(%s suggest runs.csv --bounds x=-2:3 --maximize | tail -n 1)
      awk -v x=$x 'BEGIN { print x "," 1 - (x - 1) ^ 2 }' >> runs.csv
    done]]):format(T.quote(T.program)))
  T.equal(status, 0)
  T.contains(errors, "9 results, 0 failed, 0 pending; the best gain is")
  T.near(gp.read(T.file "runs.csv").gain:max(), 1, 1e-3)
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
      T.equal(rows[name][i], value)
      T.equal(piped[name][i], value)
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

T.test("slips are named", function()
  T.file("few.csv", "a,bath,y\n0.5,oyl,1\n")
  commands.refused(2, "suggest few.csv", "--bounds")
  commands.refused(2, "suggest few.csv --bounds a=0", "NAME=LOW:HIGH")
  commands.refused(2, "suggest few.csv --bounds a=1:0", "the lower first")
  commands.refused(2, "suggest few.csv --bounds a=0:1:lg", "not log or int")
  commands.refused(2, "suggest few.csv --bounds a=0:1 -n 0", "-n must be")
  commands.refused(2, "suggest few.csv --bounds a=0:1 --noise much", "--noise")
  commands.refused(2, "suggest few.csv --bounds a=0:1 -o few.csv", "is an input")
  commands.refused(1, "suggest few.csv --bounds b=0:1", "no column 'b'")
  commands.refused(1, "suggest few.csv --bounds 'bath=oil|air'", "line 2", "did you mean 'oil'")
  commands.refused(1, "suggest nothing.csv --bounds a=0:1", "nothing.csv", "an empty file")
  T.contains(select(2, commands.run("suggest - --bounds b=0:1", "cat few.csv")), "standard input")
end)

T.done()
