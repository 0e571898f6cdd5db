-- A small model of every kind, and the figures by which two releases are compared.
--
-- Run as `covary kinds.lua FOLDER`, it writes each model's file and its figures. Those in kinds/
-- came from the first release, and must not be made again.
local gp = require "covary"

local kinds = {}

local t = gp.linspace(0, 9.5, 20)
local wobble = (7 * t):sin()
local soils, sides, sites = {}, {}, {}
for i = 1, #t do
  soils[i] = ({"mud", "sand", "clay"})[(i + (i % 5 == 0 and 3 or 0)) // 7 % 3 + 1]
  sides[i], sites[i] = soils[i] == "sand" and "in" or "out", i % 2 == 0 and "east" or "west"
end
local data = gp.table{t = t, level = 3 + t:sin() + 0.2 * wobble, soil = soils, side = sides,
                      count = (4 + 3 * t:sin() + wobble):round(), hours = 1 + t % 2, site = sites,
                      jump = 4 * t:gt(5) + (0.05 + 0.3 * t:gt(5)) * wobble, u = (3 * t):cos()}

--- The new points, with the values that their predictions are scored against.
kinds.new = gp.table{t = {0.7, 4.9, 5.2, 11}, level = {3.5, 2.1, 2.4, 3}, count = {6, 1, 0, 4},
                     soil = {"mud", "sand", "clay", "clay"}, side = {"out", "in", "in", "out"},
                     jump = {0.1, 0, 4.2, 3}, u = {0, 0.5, -0.5, 1},
                     site = {"east", "west", "east", "west"}}

--- Each has its name, what makes it, and its options.
kinds.list = {
  {"plain", "model", y = "level"},
  {"categories", "model", y = "level", x = {"t", "site"}},
  {"process", "model", y = "level", process = "student", df = 3},
  {"log", "model", y = "level", transform = "log"},
  {"boxcox", "model", y = "level", transform = {"boxcox", power = gp.fixed(0.5)}},
  {"varying", "model", y = "jump", noise = "varying"},
  {"two_classes", "model", y = "side", likelihood = "bernoulli"},
  {"classes", "model", y = "soil", likelihood = "bernoulli"},
  {"counts", "model", y = "count", likelihood = "poisson", exposure = "hours"},
  {"outliers", "model", y = "level", likelihood = "student"},
  {"experts", "experts", y = "jump", kernels = {"se", "ou"}},
  {"quadratic_gate", "experts", y = "jump", x = {"t", "u"}, gate = "quadratic"},
}

--- Adds each number of a result to a table, under a name such as "predict.mean.2".
local function flatten(value, name, into)
  if type(value) == "number" or type(value) == "string" then
    into[name] = value
  elseif type(value) == "table" then
    for key, inner in pairs(value) do flatten(inner, name .. "." .. key, into) end
  else
    flatten(value:list(), name, into)
  end
  return into
end

--- What a model says of the new points, and how that and its own held-out rows score.
function kinds.figures(m, kind)
  local p = m:predict(kinds.new)
  local found = {predict = p, score = gp.score(kinds.new[kind.y], p)}
  if kind[2] == "model" then
    found.evidence = m:evidence()
    for name, result in pairs{loo = m:loo(), cv = m:cv{folds = 4}} do
      found[name] = {}
      for key, value in pairs(result) do
        local one = type(value) == "userdata" and value[3] or nil
        found[name][key] = type(value) == "number" and value or one
      end
    end
  end
  return flatten(found, "", {})
end

if not arg[0]:find("kinds%.lua$") or arg[0]:find("test_") then return kinds end

local figures <close> = assert(io.open(arg[1] .. "/figures.txt", "w"))
for _, kind in ipairs(kinds.list) do
  local given = {data = data, x = "t"}
  for key, value in pairs(kind) do given[key] = type(key) == "string" and value or nil end
  local m, path, lines = gp[kind[2]](given), ("%s/%s.json"):format(arg[1], kind[1]), {}
  m:fit()
  m:save(path)
  for name, value in pairs(kinds.figures(gp.load(path), kind)) do
    lines[#lines + 1] = (type(value) == "number" and "%s%s %.12g\n" or "%s%s %s\n"):format(kind[1],
                                                                                     name, value)
  end
  table.sort(lines)
  figures:write(table.concat(lines))
end
