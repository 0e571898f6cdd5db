-- Times each feature of a model at two sizes, in ms, to show a step that grows faster than it must.
-- usage: covary bench/features.lua [ROWS], from the project's folder
local gp = require "covary"
package.path = "tests/support/?.lua;" .. package.path
local F = dofile "tests/project/features.lua"

local usual = math.tointeger(tonumber(arg[1] or 200))
local changes = {vecchia = {neighbours = 30}, inducing = {rank = 50}, lowrank = {kernel = "se"}}
local path, points = os.tmpname(), os.tmpname()

---@type {[1]: string, [2]: fun(m: model, at: table, joint: table): string?}[]
local steps = {
  {"gradient", function(m) m:gradient() end},
  {"fit", function(m) m:fit() end},
  {"predict", function(m, at) m:predict(at) end},
  {"sample", function(m, at) m:sample(at, 1) end},
  {"loo", function(m) m:loo() end},
  {"save, load", function(m, _, joint)
    m:save(path, {omit_functions = true})
    gp.load(path, joint.functions)
  end},
  {"covary predict", function(_, at, joint)
    if next(joint.functions) then return "none" end
    gp.write(points, at)
    assert(os.execute(("%s predict %s %s >/dev/null 2>&1"):format(arg[-1], path, points)))
  end},
}

---@param body fun(): string? which may give a word in place of its time
---@return string
local function milliseconds(body)
  collectgarbage()
  local start = gp.clock()
  local word = body()
  local spent = 1e3 * (gp.clock() - start)
  return word or (spent < 10 and "%.1f" or "%.0f"):format(spent)
end

local heading = {"Feature", "Solver"}
for _, step in ipairs(steps) do heading[#heading + 1] = step[1] end
print(("| %s |\n%s|"):format(table.concat(heading, " | "), ("|---"):rep(#heading)))
for _, feature in ipairs(F.list) do
  local joint, cells = F.join(feature), {feature[1]}
  for _, count in ipairs{usual, 10 * usual} do
    local rows = F.rows(count)
    local m <close> = F.model(joint, rows, {given = changes[feature[1]]})
    local at = F.table_of(F.moved(rows, 0.01, 1))
    for i, step in ipairs(steps) do
      local figure = milliseconds(function() return step[2](m, at, joint) end)
      cells[i + 2] = cells[i + 2] and cells[i + 2] .. " / " .. figure or figure
    end
    cells[2] = m:solver()
  end
  print(("| %s |"):format(table.concat(cells, " | ")))
end
os.remove(path)
os.remove(points)
