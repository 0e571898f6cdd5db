-- Asking and telling, and the log.
local gp = require "covary"
local T = require "testing"

local SQUARE = {{0, 1}, {0, 1}}
local function bowl(x) return (x[1] - 0.3)^2 + 2 * (x[2] - 0.6)^2 end

T.test("asking and telling is the same run as gp.minimize", function()
  local o = gp.optimizer{bounds = SQUARE, seed = 3}
  T.equal(o:best(), nil)
  for _ = 1, 10 do
    local x = o:ask()
    o:tell(x, bowl(x))
  end
  local x, _, history = gp.minimize(bowl, {bounds = SQUARE, seed = 3, budget = 10})
  T.near(o:history().y, history.y, 0)
  T.near(o:best(), x, 0)
  T.contains(tostring(o), "10 results, 0 failed, 0 pending", "best y = ")
end)

T.test("pending points keep apart, whether asked together or one by one", function()
  for _, noise in ipairs{false, true} do
    local grid = gp.grid({0, 0.5, 1}, {0, 0.5, 1})
    local data = {x1 = grid:column(1), x2 = grid:column(2)}
    data.y = (7 * data.x1):sin() + data.x2
    local settings = {bounds = SQUARE, data = data, noise = noise}
    local batch, single = gp.optimizer(settings):ask(5), gp.optimizer(settings)
    for i, x in ipairs(batch) do
      T.near(single:ask(), x, 0)
      for k = 1, i - 1 do assert((gp.array(x) - gp.array(batch[k])):abs():max() > 0.01) end
    end
  end
end)

T.test("results come in any order, for points that were rounded or never asked for", function()
  local o = gp.optimizer{bounds = {heat = {20, 90}, time = {1, 5}}, constraints = "cost <= 5"}
  local a, b, c = table.unpack(o:ask(4))
  b.heat = 55
  o:tell(b, 2, 1):tell({heat = a.heat, time = a.time}, {y = 1, cost = 6}):cancel(c)
  o:tell({100, 2}, 0, 0):tell({30, 2}, nil, "dropped")
  T.equal(table.concat(o:history().status, " "), "ok ok pending ok failed")
  T.equal(#o:pending(), 1)
  T.equal(o:best().heat, 55) -- the lower values are too dear, or out of bounds
  T.fails(function() o:cancel(c) end, "not pending")
  T.fails(function() o:tell({heat = 30}, 1, 1) end, "no value for time")
  T.fails(function() o:tell({30, 2}) end, "needs the value")
  T.fails(function() o:tell({30, 2}, "1", 1) end, "must be a number")
  T.fails(function() o.ask(3) end, "colon")
end)

T.test("a run that is killed resumes as if it had not been", function()
  T.file("run.lua", [[
    local calls = 0
    require("covary").minimize(function(x)
      calls = calls + 1
      if calls == tonumber(arg[2]) then os.execute("kill -9 $PPID") end
      assert(x[1] < 0.8, 'too "far",\nsaid \255')
      return (x[1] - 0.3)^2 + x[2] + #x[3]
    end, {bounds = {{0, 1}, {1, 1000, integer = true, log = true}, {"none", "NA", "=a, b"}},
          budget = 14, log = arg[1]})
    print(calls)]])
  local function run(words) return (T.run(T.quote(T.program) .. " run.lua " .. words)) end
  T.equal(run "whole.csv", "14\n")
  T.equal(run "broken.csv 4", "")
  T.equal(#gp.read(T.file "broken.csv"), 3)
  T.equal(run "broken.csv 8", "")
  T.equal(run "broken.csv", "4\n")
  T.equal(run "broken.csv", "0\n")
  T.equal(T.read(T.file "broken.csv"), T.read(T.file "whole.csv"))
  T.contains(T.read(T.file "whole.csv"), "failed")
end)

T.test("pending points outlive their optimizer, and gp.minimize does them first", function()
  local path = T.file("pending.csv")
  local asked = gp.optimizer{bounds = SQUARE, log = path, seed = 9}:ask(2)
  T.near(gp.optimizer{bounds = SQUARE, log = path}:pending(), asked, 0)
  local _, _, history = gp.minimize(bowl, {bounds = SQUARE, log = path, budget = 3})
  T.near(history.y:slice(1, 2), {bowl(asked[1]), bowl(asked[2])}, 0)
  T.equal(table.concat(gp.read(path).status, " "), "ok ok ok")
end)

T.test("what is typed into a log is taken in, and kept", function()
  local path = T.file("lab.csv", "x,y,vial\n0.5,,007\n0.25,failed,008\n")
  local o = gp.optimizer{bounds = {{0, 1}}, log = path}
  o:tell(0.75, 2)
  T.file("lab.csv", (T.read(path):gsub("0.5,,", "0.5,1,")))
  o:tell(1, 3)
  T.equal(T.read(path), "x,y,status,note,vial\n0.5,1,ok,,007\n0.25,,failed,y was NaN,008\n"
                        .. "0.75,2,ok,,\n1,3,ok,,\n")
end)

T.test("a file that is no log of the problem is left alone", function()
  for text, message in pairs{["a,b\n1,2\n"] = "no column 'x'", ["x,y\n1,2\n2,lots\n"] = "line 3",
                             ["x,y\n,2\n"] = "x has no value"} do
    local path = T.file("other.csv", text)
    T.fails(function() gp.minimize(bowl, {bounds = {{0, 1}}, log = path}) end, message)
    T.equal(T.read(path), text)
  end
end)

T.done()
