-- The options of a search, and from the size of the table, the rows and solvers that it uses.
local traits = require "covary.native.traits"
local likelihood = require "covary.likelihood.spec"
local options = require "covary.options"
local pieces = require "covary.search.pieces"
local Rows = require "covary.search.rows"
local state = require "covary.model.state"
local tree = require "covary.search.tree"

--- The rows to search on, and the most for the last fits, where a fit costs their cube.
local SAMPLE, MOST_DENSE = 600, 2500
--- The rows to search on where it costs only their number.
local LINEAR_SAMPLE, SERIES_SOLVER = 4000, "statespace"
--- The most terms in a sum. Without `periodic`, each harmonic of a cycle needs one of its own.
local TERMS, FAST_TERMS = 6, 10

local own_options = {kernels = "table", kernel = "any", changepoints = "boolean", terms = "count",
                     count = "count", seconds = "number", seed = "integer", keep = "count",
                     rows = "count"}
local model_options = {"x", "y", "data", "mean", "noise", "errors", "noise_cov", "solver",
                       "neighbours", "rank", "metric", "process", "df", "transform", "likelihood",
                       "inference", "levels", "zeros", "zero_probability",
                       "below", "above", "tolerance", "crs", "rasters"}
local allowed = likelihood.with_options(tree.copy(own_options))
for _, name in ipairs(model_options) do allowed[name] = "any" end

---@class Plan
---@field given table the options, with their defaults
---@field all Rows
---@field trying Rows those that the search is on
---@field final Rows those of the last fits
---@field grammar Grammar
---@field start Tree?
---@field notes string[]

---@param given table
---@return table
local function read_options(given)
  options.check("gp.search", options.expect("gp.search: the argument", given, "table"), allowed)
  local read = {count = given.seconds and math.maxinteger or 300, seed = 0, keep = 5}
  for name, value in pairs(given) do read[name] = value end
  for name, least in pairs{terms = 1, count = 1, keep = 1, rows = 10} do
    read[name] = read[name] and math.tointeger(read[name])
    if read[name] and read[name] < least then
      options.fail("gp.search: %s must be at least %d", name, least)
    end
  end
  if given.seconds and given.seconds <= 0 then
    options.fail("gp.search: seconds must be positive")
  end
  if given.zeros and given.zeros ~= "inflated" then
    options.fail("gp.search takes no hurdle; search the rows above 0, and presence, one at a time")
  end
  local first = type(given.y) == "table" and given.y[1]
  if type(first) == "table" or type(first) == "userdata"
    or type(first) == "string"
    and not (likelihood.family(given).binary or likelihood.family(given).ordered) then
    options.fail("gp.search takes one output at a time, so y must be one column")
  end
  read.seed, read.has_budget = math.tointeger(read.seed), (given.count or given.seconds) ~= nil
  read.has_keep = given.keep ~= nil
  return read
end

--- Whether the statespace solver takes every one of these kernels.
---@param nodes Tree[]
---@param rows Rows
---@param space Space
---@return boolean
local function are_fast(nodes, rows, space)
  for _, node in ipairs(nodes) do
    if not rows:model(node.name and pieces.place(node, {1}, space) or node) then return false end
  end
  return true
end

--- Sets the rows, and says whether the search keeps to the statespace solver.
---@param plan Plan
---@param space Space
---@param needed Tree[] the kernels that the search cannot do without
---@return boolean
local function choose_rows(plan, space, needed)
  local given, all = plan.given, plan.all
  local n, seed, solver = #all, given.seed, given.solver ~= "auto" and given.solver or nil
  local asked = traits.solver(solver or "auto")
  local is_fast = asked.linear_time or not solver and #space == 1 and not given.noise_cov
    and n > math.max(MOST_DENSE, given.rows or 0)
    and are_fast(needed, all:sample(SAMPLE, seed, {solver = SERIES_SOLVER}), space)
  local sample = is_fast and LINEAR_SAMPLE or SAMPLE
  sample = given.rows or (asked.needs_all_rows or 4 * n <= 5 * sample) and n or sample
  solver = solver or is_fast and SERIES_SOLVER or nil
  local is_exact = solver and not asked.approximate and not asked.distributed
  plan.trying = all:sample(sample, seed, {solver = is_exact and solver or false, neighbours = false,
                                          rank = false, tolerance = false})
  plan.final = all:sample(solver and n or math.max(sample, MOST_DENSE), seed, {solver = solver})
  return is_fast
end

---@param plan Plan
---@param bases Tree[]
local function choose_pieces(plan, bases)
  local grammar, first_fault = plan.grammar, nil
  for _, base in ipairs(bases) do
    local found, why = pieces.of(base, grammar.space, function(node)
      local m <close>, refusal = plan.trying:model(node)
      return not m and refusal or nil
    end)
    table.move(found, 1, #found, #grammar.pieces + 1, grammar.pieces)
    first_fault = first_fault or why
    if why and plan.given.kernels then
      options.fail("gp.search: cannot use %s: %s", tree.build(base), why)
    elseif why and pieces.is_users(base.name) then
      plan.notes[#plan.notes + 1] = ("%s was left out: %s"):format(base.name, why)
    end
  end
  if not grammar.pieces[1] then options.fail("gp.search: no kernel suits: %s", first_fault) end
end

---@param settings table
---@return Plan
return function(settings)
  local given, spec = read_options(settings), {}
  if given.solver and type(given.solver) ~= "string" then
    options.fail("solver must be a name, not %s", options.show(given.solver))
  end
  for _, name in ipairs(model_options) do spec[name] = given[name] end
  for name in pairs(likelihood.with_options{}) do spec[name] = given[name] end
  spec = require("covary.gis.system").gather(spec)
  spec.rasters = nil
  local bases = given.kernels and pieces.given_bases(given.kernels)
  local plan = {given = given, all = Rows.new(spec), notes = {},
                start = given.kernel and pieces.read(given.kernel, "the kernel to start from")}
  if not state.is(plan.all.blank) then options.fail("gp.search takes at most two classes") end
  if state.of(plan.all.blank).noise_kernel then
    options.fail("gp.search cannot take noise that varies; search without it, then fit the winner")
  end
  if #plan.all < 3 then options.fail("gp.search needs at least 3 rows, not %d", #plan.all) end
  local space, needed = Rows.space_of(plan.all.blank), tree.copy(bases or {tree.leaf("ou")})
  needed[#needed + 1] = plan.start
  for j, input in ipairs(space) do
    if input.levels then
      options.fail("gp.search needs numbers, but the input '%s' is text; as one of the mean's "
                   .. "`terms`, it would give an offset for each level", input.name or j)
    end
  end
  local is_fast = choose_rows(plan, space, needed)
  -- The solver's own options are checked now, and not after the search.
  local m <close>, why = plan.final:model(tree.NOTHING)
  if not m and not traits.solver(given.solver or "auto").needs_all_rows then error(why, 0) end
  if is_fast and not given.solver then
    plan.notes[1] = "for so long a series, only kernels that the statespace solver takes were tried"
  end
  plan.grammar = {space = space, pieces = {},
                  terms = given.terms or is_fast and FAST_TERMS or TERMS,
                  changepoints = given.changepoints ~= false and not is_fast}
  if not bases then
    bases = pieces.usual_bases(is_fast)
    -- Without an estimated mean, some term must be free to carry an offset.
    local is_estimated = state.of(plan.all.blank).mean.trend ~= "none"
    if not is_estimated then bases[#bases + 1] = tree.leaf("constant") end
  end
  choose_pieces(plan, bases)
  return plan
end
