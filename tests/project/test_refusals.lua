-- Each refusal of a pair names a cure, the cure works, and the manual lists them all.
-- With WRITE_DOCS=1 in the environment, this writes that page's table.
local gp = require "covary"
local T = require "testing"
local F = dofile(T.source .. "/tests/project/features.lua")

local rows = F.rows(22)

--- The pair without one of its steps, which a cure does away with.
local function without(step, joint)
  local rest = {given = joint.given, inputs = joint.inputs}
  for i, feature in ipairs(joint) do
    rest[i] = {before = feature.before, after = feature.after}
    rest[i][step] = nil
  end
  return rest
end

local function changing(given, step)
  return function(joint) return F.model(without(step or "", joint), rows, {given = given}) end
end

local function with_a_row_for_each_value(joint)
  local given = {y = "y", output = "site", levels = {site = {"a", "b"}}}
  return F.model(joint, rows, {given = given})
end

--- The words of each cure, and the model that following them gives.
local cures = {
  ['use solver="auto"'] = changing{solver = "auto", neighbours = false, rank = false},
  ["leave that out"] = changing({noise = false, errors = false}, "before"),
  ["leave out `process`"] = changing{process = false},
  ["leave out `likelihood`"] =
    changing{likelihood = false, zeros = false, exposure = false, y = "y"},
  ["leave out `transform`"] = changing{transform = false},
  ["transform y yourself"] = changing{transform = false},
  ["transform y and its errors yourself"] = changing{transform = false},
  ["give noise by a column instead"] = changing{noise = {by = "tool"}},
  ["give errors instead"] = changing({errors = "sd"}, "before"),
  ["give values alone"] = changing({}, "after"),
  ["make a model for each output"] = changing{y = "y", fidelity = false},
  ["name the column of outputs as `output`"] = with_a_row_for_each_value,
  ["project the points onto a plane"] = changing{metric = false},
  ["write the kernel as a formula instead"] = changing{kernel = gp.define{
    name = "bent", formula = "exp(-(a[1] + 0.1 * a[1]^2 - b[1] - 0.1 * b[1]^2)^2)"}{}},
}

local function cure_in(message)
  for words, cure in pairs(cures) do
    if message:find(words, 1, true) then return cure end
  end
  error("this names no cure that has been tried: " .. message, 0)
end

--- The features in a user's terms.
local SHOWN = {
  censored = "Censored values", hurdle = "Gamma with a hurdle", inflated = "Zero inflation",
  bernoulli = "Two classes", classes = "More classes", poisson = "Counts",
  outliers = "Student-t noise", ["t process"] = "The Student-t process", log = "A log transform",
  boxcox = "A Box-Cox transform", outputs = "Several outputs", fidelity = "Levels of fidelity",
  category = "A category", slopes = "Observed slopes", integrals = "Observed integrals",
  formula = "A formula kernel", ["varying noise"] = "Varying noise",
  ["noise by level"] = "Noise by level", ["two inputs"] = "Two inputs",
}

local function listed(names)
  local shown = {}
  for i, name in ipairs(names) do
    local words = SHOWN[name]
    shown[i] = not words and "`" .. name .. "`"
      or (i == 1 or name == "outliers") and words or words:gsub("^%u", string.lower)
  end
  return table.concat(shown, ", ")
end

local function capitalised(word) return word:sub(1, 1):upper() .. word:sub(2) end

--- Gathers the values of entries that have the same key, in the order of first appearance.
local function gather(groups, key, value, about)
  if not groups[key] then
    groups[key] = about
    groups[#groups + 1] = about
  end
  table.insert(groups[key], value)
end

local lines = {}
for i, first in ipairs(F.list) do
  local by_reason = {}
  for j = i + 1, #F.list do
    local joint, made, message = F.join(first, F.list[j]), true, nil
    if joint then made, message = pcall(F.model, joint, rows) end
    if not made then
      T.test(joint.name, function()
        local fit = cure_in(message)(joint):fit{restarts = 0}
        T.equal(math.abs(fit.evidence) < math.huge, true)
      end)
      local reason = message:gsub("^gp.model: ", ""):gsub("^the %a+ likelihood", "the likelihood")
        :gsub("the %a+ solver", "the solver"):gsub("^%l+ ", capitalised)
      gather(by_reason, reason, F.list[j][1], {reason = reason})
    end
  end
  for _, others in ipairs(by_reason) do
    local rest = ("%s | %s"):format(listed(others), others.reason)
    gather(lines, rest, first[1], {rest = rest})
  end
end

T.test("docs/reference/combining.md is current; if not, run this with WRITE_DOCS=1", function()
  local path = T.source .. "/docs/reference/combining.md"
  local page = T.read(path)
  local wanted = page:match("^.-\n|%-%-%-|%-%-%-|%-%-%-|\n")
  for _, line in ipairs(lines) do
    wanted = ("%s| %s | %s |\n"):format(wanted, listed(line), line.rest)
  end
  if os.getenv("WRITE_DOCS") then
    local file <close> = assert(io.open(path, "w"))
    file:write(wanted)
  else
    T.equal(page == wanted, true)
  end
end)

T.done()
