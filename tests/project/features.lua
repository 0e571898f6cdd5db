-- Each feature of a model, as a change to a small problem, so that any two can be put together.
local gp = require "covary"
local T = require "testing"
local K = gp.kernels

local F = {}

--- Rows on a grid of t and u, the same on every run, with a column for each feature's needs.
---@param count integer
function F.rows(count)
  local rows, e = {}, gp.randn(count, 4, {seed = 12})
  for i = 1, count do
    local t = 6 * (((i - 1) // 2 + 0.5) / (count // 2))^1.2
    local f = math.sin(t) + 0.3 * e[i][1]
    rows[i] = {
      t = t, u = 0.7 * (i % 2), w = e[i][2], y = 3 + f,
      z = 5 - f + 0.3 * e[i][3], sd = 0.2 + 0.05 * (i % 3), site = i % 2 == 0 and "a" or "b",
      tool = i % 3 == 0 and "old" or "new", yes = f + e[i][4] > 0 and 1 or 0,
      class = ({"p", "q", "r"})[math.floor(f + e[i][4]) % 3 + 1],
      count = math.floor(math.exp(1 + f)), hours = 1 + i % 2,
      sparse = i % 4 == 1 and 0 or math.floor(math.exp(1.5 + f)), low = i % 5 == 2 and 1 or 0,
    }
  end
  return rows
end

function F.table_of(rows)
  local columns = {}
  for name in pairs(rows[1]) do
    columns[name] = {}
    for i, row in ipairs(rows) do columns[name][i] = row[name] end
  end
  return gp.table(columns)
end

local function noise_cov(p)
  p.noise_cov = {}
  for i, a in ipairs(p.rows) do
    p.noise_cov[i] = {}
    for j, b in ipairs(p.rows) do
      p.noise_cov[i][j] = a.sd * b.sd * math.exp(-math.abs(a.w - b.w))
    end
  end
end

--- Three observations besides the rows, of whichever output and level comes first.
local function observed(m, p, kind)
  local data = {}
  for i = 1, 3 do
    data[i] = {t = p.shift + 1.7 * i, u = 0.4, w = 0.1 * i, site = "a", tool = "new",
               y = p.scale * (kind.derivative and math.cos(1.7 * i) or 3), sd = 0.3 * p.scale}
    data[i].stop = data[i].t + 0.8
  end
  kind.data, kind.y, kind.errors = F.table_of(data), "y", "sd"
  kind.output = type(p.given.y) == "table" and "y" or nil
  if kind.to and #p.given.x > 1 then kind.to = {"stop", table.unpack(p.given.x, 2)} end
  m:observe(kind)
end

local cauchy = gp.define{name = "cauchy", formula = "1 / (1 + (r / l)^2)", params = {l = 1.5}}
local function bend(x) return type(x) == "number" and x + 0.1 * x^2 or {bend(x[1]), x[2]} end
local function curve(x, p) return p.height * math.cos(type(x) == "number" and x or x[1]) end

--- Two features that set one option do not make a pair. `input` adds one; `before` adds options
--- that depend on the rows, and `after` changes the model. Where a shift of t or a scaling of y
--- cannot be expected to leave the answer, `shifts` or `scales` is false.
F.list = {
  {"censored", {below = "low"}, scales = false},
  {"hurdle", {likelihood = "gamma", y = "sparse", zeros = {"hurdle"}}, scales = false},
  {"inflated", {likelihood = "poisson", y = "sparse", zeros = "inflated"}, scales = false},
  {"bernoulli", {likelihood = "bernoulli", y = "yes"}, scales = false},
  {"classes", {likelihood = "bernoulli", y = "class"}, scales = false},
  {"poisson", {likelihood = "poisson", y = "count", exposure = "hours"}, scales = false},
  {"outliers", {likelihood = "student"}},
  {"t process", {process = "student"}},
  {"log", {transform = "log"}},
  {"boxcox", {transform = {"boxcox", power = 0.4, reference = 3}}, scales = false},
  {"varying noise", {noise = "varying"}},
  {"noise by level", {noise = {by = "tool"}}},
  {"errors", {errors = "sd"}},
  {"noise_cov", {}, before = noise_cov},
  {"outputs", {y = {"y", "z"}}},
  {"fidelity", {y = {"y", "z"}, fidelity = true}},
  {"category", {}, input = "site"},
  {"two inputs", {}, input = "u"},
  {"lonlat", {metric = "lonlat"}, input = "u"},
  {"slopes", {}, after = function(m, p) observed(m, p, {derivative = "t"}) end},
  {"integrals", {}, after = function(m, p) observed(m, p, {to = "stop", average = true}) end},
  {"trend", {mean = "linear"}},
  {"terms", {mean = {terms = {"w^2", "tool"}}}},
  {"known mean", {mean = 1}, scales = false},
  {"curve", {mean = {f = curve, params = {height = 1}}}, shifts = false, scales = false,
   functions = {mean = curve}},
  {"formula", {kernel = cauchy{}}},
  {"sum", {kernel = K.matern52 + K.matern32 * K.constant}},
  {"warp", {kernel = gp.warp(K.matern52, bend)}, shifts = false, functions = {warp = bend}},
  {"statespace", {solver = "statespace"}},
  {"grid", {solver = "grid", kernel = K.se}, input = "u"},
  {"lowrank", {solver = "lowrank"}},
  {"vecchia", {solver = "vecchia", neighbours = 100}},
  {"inducing", {solver = "inducing", rank = 100}},
}

--- The features as one, or nil if they set the same thing.
function F.join(...)
  local joint = {given = {}, inputs = {"t"}, functions = {}, shifts = true, scales = true, ...}
  local names = {}
  for i, feature in ipairs(joint) do
    names[i] = feature[1]
    for key, value in pairs(feature[2]) do
      if joint.given[key] then return nil end
      joint.given[key] = value
    end
    if feature.input ~= joint.inputs[2] then joint.inputs[#joint.inputs + 1] = feature.input end
    for key, f in pairs(feature.functions or {}) do joint.functions[key] = f end
    joint.shifts = joint.shifts and feature.shifts ~= false
    joint.scales = joint.scales and feature.scales ~= false
  end
  joint.name = table.concat(names, " with ")
  return joint
end

--- Copies of the rows, with `shift` added to t, and y and its errors times `scale`.
function F.moved(rows, shift, scale)
  local moved = {}
  for i, row in ipairs(rows) do
    local copy = {}
    for name, value in pairs(row) do copy[name] = value end
    copy.t, copy.y, copy.z, copy.sd = row.t + shift, row.y * scale, row.z * scale, row.sd * scale
    moved[i] = copy
  end
  return moved
end

--- The model of the rows. `change` may have a `shift`, a `scale`, and `given`: options to replace,
--- of which false leaves one out.
function F.model(joint, rows, change)
  change = change or {}
  local p = {shift = change.shift or 0, scale = change.scale or 1}
  p.rows = F.moved(rows, p.shift, p.scale)
  p.given = {data = F.table_of(p.rows), x = joint.inputs, y = "y", kernel = K.matern52}
  for key, value in pairs(joint.given) do p.given[key] = value end
  for key, value in pairs(change.given or {}) do p.given[key] = value or nil end
  if type(p.given.y) == "table" and p.given.errors then p.given.errors = {"sd", "sd"} end
  if type(p.given.y) == "table" and p.given.below then p.given.below = {"low", "low"} end
  for _, feature in ipairs(joint) do
    if feature.before then feature.before(p) end
  end
  p.given.noise_cov = p.noise_cov
  local m = gp.model(p.given)
  for _, feature in ipairs(joint) do
    if feature.after then feature.after(m, p) end
  end
  return m
end

--- The numbers in a result, however they are nested, each under the path to it.
function F.flatten(result, path, found)
  if type(result) == "number" then
    found[path] = result
  elseif type(result) == "userdata" then
    for i = 1, #result do F.flatten(result[i], path .. "." .. i, found) end
  elseif type(result) == "table" then
    for key, value in pairs(result) do F.flatten(value, path .. "." .. key, found) end
  end
  return found
end

--- Each number in `want` is in `got` too.
function F.same(got, want, tolerance)
  got, want = F.flatten(got, "", {}), F.flatten(want, "", {})
  for path, value in pairs(want) do
    local is_gap = value ~= value and got[path] ~= got[path]
    if got[path] ~= value and not is_gap
      and not pcall(T.near, got[path], value, tolerance or 1e-6, 1) then
      error(("%s is %s, not %s"):format(path, got[path], value), 2)
    end
  end
end

return F
