-- Nothing that an evaluation returned is lost.
local gp = require "covary"
local T = require "testing"

local LINE = {{0, 1}}
local function names(t) return table.concat(gp.names(t), " ") end

T.test("further values are in the history and the log, and come back after a restart", function()
  local function f(x) return x[1]^2, 1 - x[1], x[1] / 3, "run " .. x[1] end
  for _, log in ipairs{false, T.file "more.csv"} do
    local settings = {bounds = LINE, constraints = "c <= 1", budget = 4, log = log or nil}
    gp.minimize(f, settings)
    settings.budget = 7
    local _, _, history = gp.minimize(f, settings)
    for _, t in ipairs{history, log and gp.read(log) or nil} do
      T.equal(names(t), "x y c status note value3 value4")
      T.near(t.value3, t.x / 3, 0)
      T.equal(t.value4[7], "run " .. t.x[7])
    end
  end
end)

T.test("values of every kind are kept, under their own names if they have any", function()
  local loop = {1}
  loop[2] = loop
  for _, log in ipairs{false, T.file "kinds.csv"} do
    local o = gp.optimizer{bounds = LINE, log = log or nil}
    o:tell(0.1, {y = 1, seconds = 12, x = 0.11, note = "warm", curve = {0.1, 1 / 3, at = "end"}})
    o:tell(0.2, 2, {seconds = 13, ok = false}):tell(0.3, gp.array{3, 30, 300})
    o:tell(0.4, nil, "it broke", 7):tell(0.5, 0 / 0, nil, 8, loop, '=1+1, "two"\nlines')
    local t = o:history()
    T.equal(names(t), "x y status note curve note_2 seconds x_2 ok value2 value3 value4 value5")
    T.equal(t.curve[1], '{0.1, 0.3333333333333333, at = "end"}')
    T.near({t.seconds[1], t.seconds[2], t.x_2[1], t.value2[3]}, {12, 13, 0.11, 30}, 0)
    T.near(t.value3:slice(3), {300, 7, 8}, 0)
    T.equal(table.concat({t.note_2[1], t.ok[2], t.note[4], t.value4[5]}, "|"),
            "warm|false|it broke|{1, {...}}")
    T.contains(t.value5[5], '=1+1, "two"\nlines')
    T.equal(t.seconds:count(), 2)
    T.equal(names(gp.optimizer{bounds = LINE, data = t}:history()), names(t))
  end
  T.equal(T.read(T.file "kinds.csv"):find('[,"]=1'), nil)
end)

T.test("a user's sheet gains a column, and keeps the rest", function()
  for before, after in pairs{
    ['Trials\r\nx;y;who\r\nmm;kg;\r\n# new\r\n0,1;1;"A\r\nn"\r\n0,5;;Bo\r\n# end'] =
      'Trials\r\nx;y;who;t\r\nmm;kg;;\r\n# new\r\n0,1;1;"A\r\nn";\r\n0,5;2;Bo;3,5\r\n# end',
    ["# x y\n0.1 1\n"] = '# x y t\n0.1 1 ""\n0.5 2 3.5\n', ["x,y"] = "x,y,t\n0.5,2,3.5\n",
    ["t,x,y\n,0.5,\n"] = "t,x,y\n3.5,0.5,2\n",
    ["x,y,t\n0.5,,mine"] = "x,y,t\n0.5,2,mine\n# also,t,3.5\n",
  } do
    local path = T.file("own.csv", before)
    gp.optimizer{bounds = LINE, log = path}:tell(0.5, 2, {t = 3.5})
    T.equal(T.read(path), after)
  end
end)

T.test("a log of the first release opens, and takes further values", function()
  local path = T.file("old.csv", [[
bath,heat,y,cost/kg,status,note
oil,56.102185659110546,1.5,2,ok,
"'=a, b",21.01861211238429,,,failed,"it ""broke"""
oil,25.164108462631702,,,pending,
]])
  local o = gp.optimizer{bounds = {heat = {20, 90}, bath = {"oil", "=a, b"}}, log = path,
                         constraints = "cost/kg <= 5"}
  local before = o:history()
  T.equal(table.concat(before.status, " ") .. before.note[2], 'ok failed pendingit "broke"')
  local after = o:tell(o:pending()[1], 1, 2, 3):history()
  T.near(after.heat, before.heat, 0)
  T.equal(table.concat(after.bath), table.concat(before.bath))
  T.near({after.y[1], after["cost/kg"][1], after.value3[3]}, {1.5, 2, 3}, 0)
end)

T.test("the values of an evaluation that lacks others are kept", function()
  local calls = 0
  local _, _, history = gp.minimize(function()
    calls = calls + 1
    return 10 * calls, calls ~= 2 and 0 or nil
  end, {bounds = LINE, budget = 3, constraints = 1})
  T.equal(history.status[2], "failed")
  T.near(history.y, {10, 20, 30})
  local settings = {bounds = LINE, budget = 3, constraints = 1, log = T.file "slip.csv"}
  T.fails(function() gp.minimize(function() return 123.25 end, settings) end, "c1 must be")
  T.equal(select(2, T.read(settings.log):gsub("\n# [%d.]+,123.25,", "")), 3)
  T.equal(#select(3, gp.minimize(function() return 1, 0 end, settings)), 3)
end)

T.test("a long value has a file of its own, so that the log stays small", function()
  local curve = gp.linspace(0, 1, 3000)
  local _, _, history = gp.minimize(function(x) return 1, x[1] * curve end,
                                    {bounds = LINE, budget = 2, log = T.file "long.csv"})
  T.equal(history.value2[2], "long.csv.2.txt")
  T.near(load("return " .. T.read(T.file(history.value2[2])))(), history.x[2] * curve, 0)
end)

T.test("a result that the log cannot take is in the error", function()
  local path = T.file("spoilt.csv")
  T.fails(function()
    gp.minimize(function()
      T.file("spoilt.csv", "a,b\n1,2\n")
      return 1.25, {seconds = 12}
    end, {bounds = LINE, log = path})
  end, "no column 'x'", "y = 1.25", "seconds = 12")
end)

T.test("a run without a log that is interrupted can go on from the file that it leaves", function()
  T.file("stop.lua", [[
    local calls = 0
    require("covary").minimize(function(x)
      calls = calls + 1
      if calls == 4 then error("interrupted", 0) end
      return x[1], calls
    end, {bounds = {{0, 1}}})]])
  local folder = T.file("stop.lua"):match("(.*)/")
  local _, errors, status = T.run(("TMPDIR=%s %s stop.lua"):format(T.quote(folder),
                                                                   T.quote(T.program)))
  T.equal(status, 1)
  local path = errors:match('so far are in "(.-)"')
  T.equal(path:match("(.*)/"), folder)
  local _, _, history = gp.minimize(function() return 1, 0 end,
                                    {bounds = LINE, budget = 4, log = path})
  os.remove(path)
  T.near(history.value2, {1, 2, 3, 0})
end)

T.done()
