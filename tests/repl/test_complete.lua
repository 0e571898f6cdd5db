local T = require "testing"
local Terminal = dofile(T.source .. "/tests/repl/terminal.lua")

local t <close> = Terminal.prompt()

local function completes(typed, rest) T.equal(t:tab(typed), typed .. rest) end

T.test("globals, locals, keywords and fields complete", function()
  t:enter("local temperature = {runs = {{outcome = 1}}}")
  completes("x = temper", "ature")
  completes("collectg", "arbage")
  completes("repe", "at")
  completes("print(gp.clo", "ck")
  completes("temperature.runs[1].out", "come")
  completes("temperature['runs'][1].out", "come")
  completes("'a' ..temper", "ature")
  completes("nothing.he", "")
  completes("f().out", "")
end)

T.test("Tab completes under vi's keys too", function()
  local inputrc = T.file("inputrc", "set editing-mode vi\n")
  local vi <close> = Terminal.prompt("INPUTRC=" .. T.quote(inputrc))
  T.equal(vi:tab("collectg"), "collectgarbage")
end)

T.test("several choices give their shared start, and then a list", function()
  t:enter("alpha_one, alpha_two = 1, 2")
  completes("alph", "a_")
  t:type("alpha_\t")
  T.contains(t:expect(t.PROMPT .. "alpha_"), "alpha_one", "alpha_two")
  T.equal(t:enter("two"), "2")
end)

T.test("after a colon only methods complete, inherited ones too", function()
  t:enter("thing = setmetatable({weight = 1}, {__index = {weigh_in = print}}); word = 'a'")
  completes("thing:we", "igh_in")
  completes("word:up", "per")
end)

T.test("paths complete inside quotes", function()
  T.run([[mkdir 'field data' && touch "field data/it's.csv"]])
  completes('gp.read "fie', "ld data/")
  completes('gp.read "field data/i', "t's.csv")
  completes("gp.read 'field data/i", "t\\'s.csv")
  completes('help("cloc', "k")
end)

T.test("columns complete as fields, as keys and as options of a model", function()
  T.file("wells.csv", "depth,water level\n1,2\n3,4\n")
  t:enter("wells = gp.read 'wells.csv'")
  completes("wells.", "depth")
  completes('wells["wa', "ter level")
  completes('gp.model{data = wells, x = {"depth", "w', "ater level")
  completes("gp.model{data = wells, x = 'depth', y = 'w", "ater level")
  completes("wells.depth:mea", "n")
end)

T.test("a kernel's options complete, and a model's parameters", function()
  completes("se{len", "gth")
  completes("gp.kernels.rq{length = {1, 2}, alp", "ha")
  completes("se{length = temper", "ature")
  t:enter("fitted = gp.model{x = {1, 2}, y = {1, 3}, kernel = se}")
  completes('fitted:set{noise = 1, ["se.len', "gth")
  completes('wells:set{["se.len', "")
end)

T.test("completion runs none of the user's code", function()
  t:enter("calls = 0; function count() calls = calls + 1; return {} end")
  t:enter("spy = setmetatable({}, {__index = count, __pairs = count, __len = count, __eq = count})")
  t:enter("loop = {}; setmetatable(loop, {__index = loop}); setmetatable(_G, {__index = count})")
  t:enter("calls = 0")
  for _, typed in ipairs{"spy.a", "spy.a.b", "spy:a", "spy['a", "count().a", "loop.a", "absent.a",
                         "gp.model{data = spy, x = 'a"} do
    completes(typed, "")
  end
  T.equal(t:enter("calls"), "0")
end)

t:type(t.CTRL_D)
t:finish()
T.done()
