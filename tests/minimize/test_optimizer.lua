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
  T.fails(function() o:tell({30, 2}, "one", 1) end, "must be a number")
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
  T.equal(T.read(path), "x,y,vial\n0.5,1,007\n0.25,failed,008\n0.75,2,\n1,3,\n")
  T.equal(o:history().vial[1], "007")
end)

T.test("a user's sheet keeps every byte but the cells that awaited results", function()
  local sheet = "\xEF\xBB\xBFOven trials\r\n# by Ann\r\n\r\nwho;Yield (%%);Heat;note\r\n"
    .. 'Ann; 2,50 ;20,0;\r\n# the new oven\r\n"B;o";%s; 30,50 ;"two\r\nlines, ""hot"""\r\n'
    .. "%sCy;%s;50;mine\r\n%sTotal;2,5;;\r\n# the end"
  local path = T.file("sheet.csv", sheet:format("NA", "Di;;40;\r\n", "", ""))
  local o = gp.optimizer{bounds = {heat = {20, 90}}, y = "yield", log = path}
  o:tell(30.5, 1.125):cancel(40):tell(50, nil, "it broke"):tell(60.5, nil, "a; b")
  o:cancel(o:ask())
  T.equal(T.read(path), sheet:format("1,1250", "# Di;;40;\r\n", "NaN", ';NaN;60,5;"a; b"\r\n'))
  T.equal(table.concat(o:history().status, " "), "ok ok failed failed")
end)

T.test("rows are added in the spelling of the file", function()
  for before, added in pairs{
    ["y\tx"] = "\n2.5\t0.5\n", ["sep=|\nx|y|\n"] = "0.5|2.5|\n", ["x;y\n0.1;3\n"] = "0.5;2.5\n",
    ["x  y  who\n0.1  3  Ann\n"] = '0.5 2.5 ""\n', ['x,y\n"0,1",3\n'] = '"0,5","2,5"\n',
    ["Title\nx,y\nmm,kg\n0,1\n"] = "0.5,2.5\n", ["# x y\r0.1 3\r"] = "0.5 2.5\r",
  } do
    local path = T.file("spelt.csv", before)
    local o = gp.optimizer{bounds = {{0, 1}}, log = path}
    local x = o:ask()
    x[1] = 0.5
    o:tell(x, 2.5)
    T.equal(T.read(path), before .. added)
  end
end)

T.test("a row that has some of its results is left to whoever typed them", function()
  local path = T.file("begun.csv", "x,y,c1\n0.5,7,\n")
  local o = gp.optimizer{bounds = {{0, 1}}, constraints = 1, log = path}
  T.equal(#o:pending(), 0)
  o:tell(0.5, 1, 2):tell(0.75, nil, "it broke")
  T.equal(T.read(path), "x,y,c1\n0.5,7,\n0.5,1,2\n0.75,NaN,NaN\n")
  T.equal(o:history().note[3], "it broke")
end)

T.test("a change that would alter the meaning of other rows is refused", function()
  local path = T.file("total.csv", "bath,y\noil,1\n")
  local o = gp.optimizer{bounds = {bath = {"oil", "total"}}, log = path}
  T.fails(function() o:tell({"total"}, 2) end, "left as it was", "row 2")
  T.equal(T.read(path), "bath,y\noil,1\n")
end)

T.test("runs that share a log keep each other's rows", function()
  T.file("share.lua", [[
    local o = require("covary").optimizer{bounds = {{0, 1}}, log = "shared.csv"}
    for i = 1, 40 do o:tell(i / 40, arg[1]) end]])
  T.run(("for i in 1 2 3; do %s share.lua $i & done; wait"):format(T.quote(T.program)))
  T.equal(gp.read(T.file "shared.csv").y:sum(), 40 * (1 + 2 + 3))
end)

T.test("a function that never gives a value leaves the log as it was", function()
  local text = "x1,x2,y,status,note\n0.1,0.2,1,ok,\n0.3,0.4,,pending,\n"
  local settings = {bounds = SQUARE, log = T.file("slip.csv", text), budget = 5}
  for message, f in pairs{["nil value"] = function(x) return x.x3 + 1 end,
                          ["no value"] = function() end, ["number"] = function() return "" end} do
    T.fails(function() gp.minimize(f, settings) end, "none is kept in the log", message)
    T.equal(T.read(settings.log), text)
  end
  local calls = 0
  gp.minimize(function(x)
    calls = calls + 1
    T.equal(#gp.read(settings.log), math.max(2, calls))
    return assert(calls > 3 and bowl(x))
  end, settings)
  T.equal(table.concat(gp.read(settings.log).status, " "), "ok failed failed failed ok")
end)

T.test("Ctrl-C during a command is no failure, however the command takes it", function()
  T.file("stop.lua", [[
    local calls = 0
    require("covary").minimize(function()
      calls = calls + 1
      assert(select(3, os.execute(calls == 3 and arg[1] or "exit 3")) == 3)
      return calls
    end, {bounds = {{0, 1}}, budget = 5, log = "stopped.csv"})]])
  for _, command in ipairs{"kill -INT $PPID; exit 1", "exit 130"} do
    T.file("stopped.csv", "")
    local _, errors, status = T.run(T.quote(T.program) .. " stop.lua " .. T.quote(command))
    T.contains(errors, "interrupted")
    T.equal(status, 1)
    T.equal(table.concat(gp.read(T.file "stopped.csv").status, " "), "ok ok")
  end
end)

T.test("a log that cannot grow is an error, and keeps its rows", function()
  T.fails(function() gp.optimizer{bounds = SQUARE, log = "/dev/full"} end, "an ordinary file")
  T.run("mkfifo pipe.csv")
  T.fails(function() gp.optimizer{bounds = SQUARE, log = T.file "pipe.csv"} end, "an ordinary file")
  local text = "x,y\n" .. ("0.5,1\n"):rep(500)
  T.file("full.csv", text)
  local _, errors, status = T.run(("ulimit -f 1; %s -e '%s'"):format(T.quote(T.program),
    'gp.optimizer{bounds = {{0, 1}}, log = "full.csv"}:tell(0, 0)'))
  T.contains(errors, "cannot write full.csv")
  T.equal(status, 1)
  T.equal(T.read(T.file "full.csv"), text)
end)

T.test("a file that is no log of the problem is left alone", function()
  for text, message in pairs{["a,b\n1,2\n"] = "no column 'x'", ["x,y\n1,2\n2,lots\n"] = "line 3",
                             ["x,y\n,2\n"] = "x has no value",
                             ["x,y,status\n1,2,crashed\n"] = "status is 'crashed'",
                             ["x,y\n1,2\n1,2,3\nx,y\n1,2\n"] = "line 3",
                             ["x;y\n0,5;1.200\n"] = "decimals or thousands"} do
    local path = T.file("other.csv", text)
    T.fails(function() gp.minimize(bowl, {bounds = {{0, 1}}, log = path}) end, message)
    T.equal(T.read(path), text)
  end
end)

T.done()
