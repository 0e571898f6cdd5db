-- Any two features of a model together behave as any model must, but for those in refused.lua.
local gp = require "covary"
local T = require "testing"
local F = dofile(T.source .. "/tests/project/features.lua")

local same = F.same
local rows, ahead = F.rows(22), {table.unpack(F.rows(6), 1, 3)}

local function copy_of(values)
  local copy = {}
  for name, value in pairs(values) do copy[name] = value end
  return copy
end

local function answers(m, shift)
  local at = F.table_of(F.moved(ahead, shift or 0, 1))
  return {evidence = m:evidence(), prediction = m:predict(at)}
end

--- A refusal is one line of Covary's own words, and no fault that Lua found in it.
local function is_plain(message)
  if message:find("^%S+:%d+:") or message:find("\n") then error(message, 0) end
end

--- Starting values are alike for all levels, and correlations start at 0, which would hide mix-ups.
local function unsettle(m)
  local values, free = m:params(), require("covary.options").keys(m:gradient())
  for i, name in ipairs(free) do
    m:set{[name] = name:find("cor%[") and 0.5 - 0.1 * i or values[name] * (1 + 0.07 * i)}
  end
end

local properties = {}

properties["the order of the rows does not matter"] = function(joint, m)
  local shuffled = {}
  for i = 1, #rows do shuffled[i] = rows[7 * i % #rows + 1] end
  same(answers(F.model(joint, shuffled):set(m:params())), answers(m))
end

properties["a shift of x changes nothing"] = function(joint, m)
  if not joint.shifts then return end
  same(answers(F.model(joint, rows, {shift = 100}):set(m:params()), 100), answers(m))
end

properties["y times c moves the evidence by -n log c"] = function(joint, m)
  if not joint.scales then return end
  local c, values = 1000, copy_of(m:params())
  local scaled = F.model(joint, rows, {scale = c})
  for name, value in pairs(joint.given.transform and {} or values) do
    local carries = name:find("variance$") and scaled:gradient()[name]
    if carries or name:find("^noise") then values[name] = value * c^2 end
  end
  same(scaled:set(values):evidence(), m:evidence() - #m * math.log(c))
end

local function agrees_with_copies(joint, m)
  m:save(T.file("m.json"), {omit_functions = true})
  local loaded = gp.load(T.file("m.json"), joint.functions)
  T.equal(tostring(loaded), tostring(m))
  for _, copy in ipairs{loaded, m:clone()} do
    same({answers(copy), copy:params()}, {answers(m), m:params()}, 1e-9)
  end
end
properties["it is the same when saved and loaded, or cloned"] = agrees_with_copies

properties["the dense solver agrees"] = function(joint, m)
  if not joint.given.solver then return end
  local dense = F.model(joint, rows, {given = {solver = "dense", neighbours = false, rank = false}})
  dense:set(m:params())
  same({answers(m), m:gradient()}, {answers(dense), dense:gradient()})
  same(m:loo(), dense:loo())
end

properties["the gradient is the evidence's slope"] = function(_, m)
  local copy, values = m:clone(), m:params()
  for name, slope in pairs(m:gradient()) do
    local step = 1e-5 * math.max(math.abs(values[name]), 0.01)
    local above = copy:set{[name] = values[name] + step}:evidence()
    local below = copy:set{[name] = values[name] - step}:evidence()
    copy:set{[name] = values[name]}
    same({[name] = slope}, {[name] = (above - below) / (2 * step)}, 1e-4)
  end
end

properties["rows that are removed, then added, count as any others"] = function(joint, m)
  local fewer = F.model(joint, {table.unpack(rows, 1, #rows - 2)}):set(m:params())
  same(answers(m:clone():remove{numbers = {#rows - 1, #rows}}), answers(fewer))
  -- The noise of added rows is independent of that in noise_cov.
  if joint.name:find("noise_cov") then return end
  local errors = type(joint.given.y) == "table" and joint.given.errors and {"sd", "sd"} or nil
  local below = joint.given.below and (type(joint.given.y) == "table" and {"low", "low"} or "low")
  fewer:add{data = F.table_of{table.unpack(rows, #rows - 1)}, errors = errors, below = below}
  same(answers(fewer), answers(m))
end

properties["leaving one out is cross-validation with a fold for each"] = function(joint, m)
  if joint.given.likelihood or joint.given.below then return end
  local loo, cv = m:loo(), m:cv{folds = #m}
  same({loo.mean, loo.sd, loo.log_score}, {cv.mean, cv.sd, cv.log_score})
end

properties["a log transform is a model of log y"] = function(joint, m)
  if joint.given.transform ~= "log" then return end
  local logs, jacobian = F.moved(rows, 0, 1), 0
  for _, row in ipairs(logs) do
    row.y, row.z = math.log(row.y), math.log(row.z)
    if not (joint.given.below and row.low == 1) then
      jacobian = jacobian + row.y + (#m > #rows and row.z or 0)
    end
  end
  local plain = F.model(joint, logs, {given = {transform = false}}):set(m:params())
  same({evidence = m:evidence()}, {evidence = plain:evidence() - jacobian})
  same(m:predict(F.table_of(ahead), {latent = true}), plain:predict(F.table_of(ahead)))
end

properties["with many degrees of freedom it is Gaussian"] = function(joint, m)
  if not (joint.given.process or joint.given.likelihood == "student") then return end
  local values = copy_of(m:params())
  values.df = nil
  local plain = F.model(joint, rows, {given = {process = false, likelihood = false}}):set(values)
  same(answers(m:clone():set{df = 1e8}), answers(plain), 1e-5)
end

properties["a predicted slope is that of the predicted mean"] = function(joint, m)
  local how = {output = type(joint.given.y) == "table" and "z" or nil,
               latent = (joint.given.likelihood or joint.given.transform) and true}
  local function mean_at(shift) return m:predict(F.table_of(F.moved(ahead, shift, 1)), how).mean end
  how.derivative = "t"
  local given, slope = pcall(mean_at, 0)
  if not given then return is_plain(slope) end
  how.derivative = nil
  same(slope, (mean_at(1e-4) - mean_at(-1e-4)) / 2e-4, 1e-4)
end

properties["a fit raises the evidence, and is saved whole"] = function(joint, m)
  local fitted = m:clone()
  local fit = fitted:fit{restarts = 0}
  T.near(fit.evidence, fitted:evidence(), 1e-6)
  T.equal(fit.evidence > m:evidence(), true)
  agrees_with_copies(joint, fitted)
end

local refused = {}
for first, others in pairs(dofile(T.source .. "/tests/project/refused.lua")) do
  for _, other in ipairs(others) do refused[first .. " with " .. other] = true end
end

for i, first in ipairs(F.list) do
  for j = i, #F.list do
    local joint = F.join(first, j > i and F.list[j] or nil)
    if joint then
      local made, m = pcall(F.model, joint, rows)
      T.test(joint.name, function()
        local listed = refused[joint.name]
        refused[joint.name] = nil
        if made and listed then error("this works now, so take it out of refused.lua", 0) end
        if made then return unsettle(m) end
        if not listed then error(m, 0) end
        is_plain(m)
      end)
      for name, property in pairs(made and properties or {}) do
        T.test(joint.name .. ": " .. name, function() property(joint, m) end)
      end
    end
  end
end

T.test("refused.lua lists only pairs that exist", function() T.equal(next(refused), nil) end)

T.done()
