-- Every public function, and every documented method of every kind of object, is given odd values
-- in each of its arguments and options, and more arguments than it takes. The calls are found by
-- looking, so new ones are covered.
local gp = require "covary"
local T = require "testing"
local options = require "covary.options"
local K = gp.kernels

-- Odd text is taken for the name of a file to write, so the work is done in a scratch folder.
if not arg[1] then
  T.test("every call", function()
    local _, errors, status = T.run(("%s %s here </dev/null >/dev/null"):format(
      T.quote(T.program), T.quote(T.source .. "/tests/project/test_every_call.lua")))
    if status ~= 0 then error(errors, 0) end
  end)
  T.done()
end

local F = dofile(T.source .. "/tests/project/features.lua")
local rows = F.rows(18)
local data, x = F.table_of(rows), {1, 2, 3}
local ahead, xy = F.table_of(F.rows(4)), {data = data, x = "t", y = "y"}

local function with(base, more)
  local joined = {}
  for _, source in ipairs{base, more} do
    for key, value in pairs(source) do joined[key] = value end
  end
  return joined
end

local function model_of(...)
  local wanted, features = table.concat({"", ...}, "|") .. "|", {}
  for _, feature in ipairs(F.list) do
    if wanted:find("|" .. feature[1] .. "|") then features[#features + 1] = feature end
  end
  local m = F.model(F.join(table.unpack(features)), rows)
  m:fit{restarts = 0}
  m:average() -- once, and not again for each clone
  return m
end

local function closed(m)
  m:close()
  return m
end

local plain, experts = model_of(), gp.experts(xy)
experts:fit{restarts = 0}
plain:save("saved.json")
gp.write("saved.csv", data)
local has_gdal = pcall(gp.write, "cells.tif", {x = x, y = x, v = x})

--- One object of each kind, or what makes it if its methods change it.
local subjects = {
  array = function() return gp.array(x) end, matrix = function() return gp.rand(3, 2) end,
  kernel = K.matern32{}, constructor = K.se, experts = function() return experts:clone() end,
  fitted = function() return gp.load "saved.json" end,
  ["experts not fitted"] = function() return gp.experts(xy) end,
  ["closed model"] = closed(plain:clone()), ["closed classifier"] = closed(model_of "classes"),
  groups = function() return gp.model(with(xy, {kernel = gp.group "t"})) end,
  ["empty model"] = function() return gp.model{} end,
  draws = plain:mcmc{draws = 8, chains = 1, warmup = 10, seed = 1},
  ranking = gp.compare{plain, model_of "trend"}, expansion = K.ou:expansion{count = 4},
  traces = K.se:driscoll(K.ou, {points = 9}), variogram = gp.variogram(xy),
  indices = plain:sobol{draws = 2, points = 16},
  distribution = plain:propagate{draws = 2, points = 16},
  totals = plain:total(ahead, {by = {1, 1, 2, 2}, draws = 4}),
  optimizer = function() return gp.optimizer{bounds = {{0, 1}}, seed = 1} end,
  ["Pareto set"] = gp.minimize(function(p) return p[1], -p[1] end,
                               {bounds = {{0, 1}}, objectives = 2, budget = 3}),
  ["optimizer that waits"] = function()
    local o = gp.optimizer{bounds = {{0, 1}}, seed = 1}
    o:ask()
    return o
  end,
}
for _, name in ipairs{"errors", "classes", "poisson", "outliers", "t process", "boxcox", "outputs",
                      "varying noise", "category", "slopes", "vecchia", "inducing"} do
  local m = model_of(name)
  subjects[name] = function() return m:clone() end
end

local oddities = {
  true, false, 0, -1, 1.5, 1e300, 0 / 0, math.huge, 1 << 40, math.maxinteger, math.mininteger, "",
  "zz", "a\0b", {}, function() end, {{}}, {true}, {"a"}, {0 / 0}, {1 << 40}, {{1, 2}, {3}},
  {zz = 1}, io.stdin, K.se, gp.fixed(1), gp.zeros(0), gp.zeros(0, 2), gp.zeros(3, 2),
  gp.table{a = {1}}, subjects["closed model"],
}

--- Arguments that a call accepts, to be spoilt one at a time. A call takes the first list that
--- suits it: those under its name, and then the common ones.
local usual = {
  model = {{xy}}, experts = {{xy}}, search = {{with(xy, {count = 1, kernels = {"se"}})}},
  periodogram = {{xy}},
  variogram = {{xy}}, compare = {{{plain, plain}}}, load = {{"saved.json"}}, read = {{"saved.csv"}},
  write = {{"out.csv", data}}, save = {{"out.json"}}, report = {{"out.html"}},
  score = {{ahead.y, plain:predict(ahead)}}, define = {{{name = "own", formula = "exp(-r)"}}},
  define_likelihood = {{{name = "own", log_density = "y * f - softplus(f)"}}},
  minimize = {{function(p) return p[1] end, {bounds = {{0, 1}}, budget = 2}}},
  optimizer = {{{bounds = {{0, 1}}}}}, tell = {{{0.5}, 1}}, kernel = {{"se"}},
  raster = {{"grid.csv", {grid = 3}}}, crs = {{data}, {}},
  extract = {{{x = x, y = x}, "cells.tif"}},
  reproject = {{x, x, "EPSG:4326", "EPSG:4326"}},
  days = {{"2020-01-01"}}, design = {{3, {bounds = {{0, 1}}}}}, calibrate = {{{y = {1, 2}}}},
  warp = {{K.se, math.sin}}, scale = {{K.se, math.sin}}, changepoint = {{K.se, K.ou}},
  formula = {{"exp(a)", {a = 1}}}, stretch = {{K.se, "exp(a * x)", {a = 1}}},
  nonstationary = {{K.se, {length = "x"}}},
  driscoll = {{K.ou, {points = 9}}}, table = {{{a = x}}}, map = {{math.sin}},
  fit = {{{restarts = 0}}}, cv = {{{folds = 2}}, {{horizon = 1}}},
  set = {{{noise = 1}}, {{}}},
  mcmc = {{{draws = 4, chains = 1, warmup = 5}}}, expansion = {{{count = 4}}},
  predict = {{ahead}}, sample = {{ahead, 1}, {x, 1}}, add = {{{data = ahead}}, {{x = x, y = x}}},
  observe = {{{x = x, y = x, derivative = 1, errors = 1}}}, integral = {{1, 2}},
  param = {{{1}}}, load_plugin = {{T.build .. "/" .. T.lib .. "/covary/plugins/se.so"}},
  sobol = {{{draws = 2, points = 16}}}, next = {{{over = ahead}}},
  propagate = {{{draws = 2, points = 16, probabilities = 0.5}}},
  failure = {{{above = 0, draws = 2, points = 16}}},
  total = {{ahead, {draws = 4}}}, ratio = {{1, 2}}, difference = {{1, 2}},
  cancel = {{subjects.optimizer():ask()}},
}
local common = {{}, {1}, {x}, {1, 2}, {x, x}, {data}, {{x, x}}}

--- The options that calls ask for, by the table that they were looked for in.
local asked, check = {}, options.check
function options.check(where, given, allowed) -- luacheck: ignore 122
  if type(given) == "table" then asked[given] = with(asked[given] or {}, allowed) end
  return check(where, given, allowed)
end

local faults, covered, tried = {}, {extract = not has_gdal}, {}

local function judge(what, ok, why)
  if ok then return end
  if type(why) ~= "string" or why:find("^%S+:%d+:") or why:find("bad argument")
    or why:find("attempt to") or why:find("not enough memory") or why:find("\n") then
    faults[#faults + 1] = ("%s: %s"):format(what, why)
  end
end

--- These ask for effort and no memory, so a huge value rightly runs until it is interrupted.
local function is_effort(what)
  return what == "gp.search, option count" or what:find("option budget$")
    or what:find("^experts.*option restarts$")
end

local function spoil(what, call)
  for i = 0, #oddities do
    local value = oddities[i]
    if not (is_effort(what) and math.type(value) == "integer" and value > 0) then
      judge(("%s = %s (%d)"):format(what, options.show(value), i), pcall(call, value))
    end
  end
end

--- No call has a use for a coroutine, so one that succeeds with it has ignored it.
local function add_arguments(what, arguments, call)
  for place = #arguments + 1, #arguments + 4 do
    local list = {table.unpack(arguments)}
    list[place] = coroutine.create(print)
    if pcall(call, table.unpack(list, 1, place)) then
      faults[#faults + 1] = ("%s ignores argument %d"):format(what, place)
    end
  end
end

--- Tables that are no results.
local objects = {["table of columns"] = true, parameter = true, optimizer = true, classifier = true}

--- Each table of results must notice that a letter of a name was doubled.
local function misspell(what, ...)
  for _, result in pairs{...} do
    local name = type(result) == "table" and not objects[(getmetatable(result) or {}).__name]
      and options.keys(result)[1]
    local slip = name and name:gsub("^(%a)(%a)", "%1%2%2")
    if slip and slip ~= name and pcall(function() return result[slip] end) then
      faults[#faults + 1] = ("%s gives a table that has no word on '%s'"):format(what, slip)
    end
  end
end

local function try(what, name, call)
  local arguments
  for _, lists in ipairs{usual[name] or {}, common} do
    for _, list in ipairs(lists) do
      if arguments then break end
      local ok, why = pcall(call, table.unpack(list))
      judge(what, ok, why)
      arguments = ok and list
    end
  end
  covered[name] = covered[name] or arguments
  if arguments then
    if name ~= "tell" then add_arguments(what, arguments, call) end
    misspell(what, call(table.unpack(arguments)))
  end
  arguments = arguments or (usual[name] or common)[1]
  for i = 1, #arguments + 1 do
    local function call_with(value)
      local list = {table.unpack(arguments)}
      list[i] = value
      return call(table.unpack(list, 1, math.max(i, #arguments)))
    end
    spoil(("%s, argument %d"):format(what, i), call_with)
    local given = arguments[i] or {}
    asked = {}
    pcall(call_with, given)
    local allowed = {}
    for _, some in pairs(asked) do allowed = with(allowed, some) end
    local takes_options = type(given) == "table" and not getmetatable(given) and not given[1]
    for _, key in ipairs(takes_options and options.keys(allowed) or {}) do
      -- Plots share their options, and each takes a while.
      local id = name == "plot" and key or what .. key
      if not tried[id] then
        tried[id] = true
        spoil(("%s, option %s"):format(what, key),
              function(value) call_with(with(given, {[key] = value})) end)
      end
    end
  end
end

local documented = {}
for _, page in ipairs(dofile(T.source .. "/tests/docs/pages.lua").under("docs/lua")) do
  for heading in page.text:gmatch("\n### ([^\n]*)") do
    for name in heading:gmatch(":([%w_]+)") do documented[name] = true end
  end
end

for _, name in ipairs(options.keys(gp)) do
  if type(gp[name]) == "function" then try("gp." .. name, name, gp[name]) end
end
for _, kind in ipairs(options.keys(subjects)) do
  local subject = subjects[kind]
  local function make() return type(subject) == "function" and subject() or subject end
  local example = make()
  for _, name in ipairs(options.keys(documented)) do
    local found, method = pcall(function() return example[name] end)
    if found and type(method) == "function" then
      local what = kind .. ":" .. name
      try(what, name, function(...) return method(make(), ...) end)
      if not tried[method] then spoil(what .. ", itself", method) end
      tried[method] = true
    end
  end
end

for _, name in ipairs(options.keys(with(documented, gp))) do
  if not covered[name] and type(gp[name] or print) == "function" then
    faults[#faults + 1] = name .. " never succeeded: it needs a subject, or usual arguments"
  end
end
io.stderr:write((table.concat(faults, "\n"):gsub("\0", " ")))
os.exit(#faults == 0, true)
