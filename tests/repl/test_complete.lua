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

T.test("options complete in any call, and so do the words that they take", function()
  t:enter("one = gp.model{x = {1, 2, 3}, y = {1, 3, 2}, kernel = se, noise = 0.1}")
  completes("gp.model{ker", "nel")
  completes("gp.model{x = {1, 2}, y = f(1, '}'), likel", "ihood")
  completes("gp.model{mean = {ter", "ms")
  completes("one:fit{rest", "arts")
  completes("one:predict(gp.linspace(0, 1), {lev", "el")
  completes("gp.read('a, b.csv', {sepa", "rator")
  completes("se{length = gp.param{pri", "or")
  completes("one:plot{'resid", "uals")
  completes("gp.model{metric = 'lon", "lat")
  completes("gp.compare({collectg", "arbage")
  completes("one:fit{seed = collectg", "arbage")
end)

T.test("a parameter's name gets the brackets that it needs", function()
  t:enter("one:set{se.l\t = 2.5}")
  t:enter("one:set{noise = 1, s\tv\t\"] = 3.5}")
  T.equal(t:enter("one:params()['se.length'], one:params()['se.variance']"), "2.5\t3.5")
  completes("one:set{no", "ise")
  completes("?coregio", "n")
end)

T.test("every option that a call's usage shows completes, and asking changes nothing", function()
  local gp, call = require "covary", require "covary.prompt.call"
  local m = gp.model{x = {1, 2, 3}, y = {1, 3, 2}, kernel = "se", noise = 0.1}
  local objects, before, missing = {m = m, k = gp.kernels.se{}, a = gp.zeros(2)}, tostring(m), {}
  local asked = 0
  for _, section in ipairs(require("covary.help.manual").sections) do
    local usage = section.page:find("^lua/") and section.body:match("^\n*(`[^\n]*)") or ""
    for owner, name, rest in usage:gmatch("`(%a+)[.:]([%w_]+)([({][^`]*)`") do
      local head, names = rest:match("^([^{]*)(%b{})")
      local f = names and (owner == "gp" and gp or objects[owner] or {})[name]
      local site = f and names:find("%w=") and call.site(name .. head .. "{")
      local allowed = site and (call.options(f, objects[owner], site) or {})
      for option in (allowed and names or ""):gmatch("([%l_]+)=") do
        asked = asked + 1
        missing[#missing + 1] = not allowed[option] and name .. "." .. option or nil
      end
    end
  end
  T.equal(table.concat(missing, " "), "")
  assert(asked > 100)
  T.equal(tostring(m), before)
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
