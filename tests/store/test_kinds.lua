-- Files of every kind, from the first release: they predict as they did, and alike in Lua and C.
-- The figures of classes and counts are with the coefficients that maximise the evidence.
local gp = require "covary"
local T = require "testing"
local kinds = dofile(T.source .. "/tests/store/kinds.lua")

local FOLDER = T.source .. "/tests/store/kinds/"
-- Under an emulator, the two programs may run on different vector instructions.
local ROUNDING = 1e-10

local released = {}
for name, key, value in T.read(FOLDER .. "figures.txt"):gmatch("([%w_]+)(%S+) (%S+)\n") do
  released[name] = released[name] or {}
  released[name][key] = tonumber(value) or value
end

local function expect_released(m, kind)
  local got = kinds.figures(m, kind)
  for key, want in pairs(released[kind[1]]) do
    local ok, why = pcall(type(want) == "number" and T.near or T.equal, got[key], want, 1e-7, 1e-3)
    if not ok then error(key .. ": " .. why, 0) end
    got[key] = nil
  end
  -- Several classes have since gained each row's log density, which two always had.
  if m.classes then got[".loo.log_density"], got[".cv.log_density"] = nil, nil end
  T.equal(next(got), nil)
end

local function position(list, wanted)
  for k, name in ipairs(list) do
    if name == wanted then return k end
  end
end

--- What the C program prints for the new points, by name.
local function from_c(path, kind, classes)
  local words = {T.quote(T.build .. "/tests/store_from_c"), T.quote(path)}
  for i = 1, #kinds.new do
    local row = {}
    for j, name in ipairs(kind.x or {"t"}) do
      row[j] = position({"east", "west"}, kinds.new[name][i]) or kinds.new[name][i]
    end
    local y = kinds.new[kind.y][i]
    row[#row + 1] = classes and position(classes, y) - 1 or y
    words[#words + 1] = T.quote(table.concat(row, " "))
  end
  local output, errors, status = T.run(table.concat(words, " "))
  assert(status == 0, errors)
  local found = {}
  for name, numbers in output:gmatch("(%S+)([^\n]*)\n") do
    found[name] = {}
    for number in numbers:gmatch("%S+") do table.insert(found[name], tonumber(number)) end
  end
  return found
end

for _, kind in ipairs(kinds.list) do
  local path = FOLDER .. kind[1] .. ".json"

  T.test(kind[1] .. " predicts as it did, also as a clone and when saved again", function()
    local m = gp.load(path)
    expect_released(m, kind)
    expect_released(m:clone(), kind)
    m:save(T.file "again.json")
    expect_released(gp.load(T.file "again.json"), kind)
  end)

  T.test(kind[1] .. " predicts and scores in C as in Lua", function()
    local m = gp.load(path)
    local classes = m.classes or kind.y == "side" and {"in", "out"} or nil
    local c, p = from_c(path, kind, classes), m:predict(kinds.new, {level = not m.classes and 0.9
                                                                            or nil})
    for _, name in ipairs{"mean", "sd", "sd_obs", "lower", "upper_obs"} do
      T.near(c[name] or {}, p[name] or {}, ROUNDING)
    end
    for i = 1, #kinds.new do
      for k, class in ipairs(classes or {}) do
        T.near(c.probabilities[(i - 1) * #classes + k], p.probability[class][i], ROUNDING)
      end
      if p.weights then T.near({c.weights[2 * i - 1], c.weights[2 * i]}, p.weights[i], ROUNDING) end
    end
    local scores = gp.score(kinds.new[kind.y], p)
    assert(scores.log_score)
    for _, name in ipairs{"rmse", "mae", "log_score", "crps", "coverage", "brier", "accuracy"} do
      T.near(c[name] or {}, {rawget(scores, name)}, ROUNDING)
    end
  end)

  T.test(kind[1] .. ": a copy of a prediction scores the same, or is refused", function()
    local y, p = kinds.new[kind.y], gp.load(path):predict(kinds.new)
    local want, shallow, deep = gp.score(y, p).log_score, {}, {}
    for name, values in pairs(p) do
      shallow[name], deep[name] = values, type(values) == "userdata" and values:copy() or values
    end
    p = nil -- luacheck: ignore 311
    collectgarbage()
    T.equal(gp.score(y, shallow).log_score, want)
    local ok, scores = pcall(gp.score, y, deep)
    if ok then T.equal(scores.log_score, want) else T.contains(scores, "may not be normal") end
    if not shallow.mean then return end
    T.equal(gp.score(y, {mean = shallow.mean, sd_obs = shallow.sd_obs}).log_score, want)
    if ok and not shallow.probability then return end
    shallow.mean = shallow.mean + 1
    T.fails(function() gp.score(y, shallow) end, "has been changed")
  end)
end

T.done()
