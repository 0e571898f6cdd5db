-- Seeded random models that suit each solver.
local T = require "testing"
local gp = require "covary"

local problems = {}

--- The loosest of the exact solvers is lowrank. It leaves out a part of K whose trace, in units of
--- the noise, is at most t = 1e-8. That moves the evidence by at most t (1 + q) / 2, where q is the
--- misfit (y - m)' A^-1 (y - m): see docs/reference/solvers.md.
function problems.same_evidence(m, dense)
  local evidence, parts = dense:evidence()
  local misfit = -2 * parts.fit
  T.near(m:evidence() - evidence, 0, 1e-8 * (1 + misfit) / 2, 1)
end

local function pick(list) return list[math.random(#list)] end

--- Log-uniform.
local function between(low, high) return low * (high / low) ^ math.random() end

--- Writes a random value for each V (a variance), L (a length) and P (a period or shape).
local function fill(kernel)
  local ranges = {V = {0.3, 3}, L = {0.8, 3}, P = {1.5, 4}}
  return (kernel:gsub("%u", function(key)
    return ("%.3f"):format(between(table.unpack(ranges[key])))
  end))
end

local function scattered(count, inputs, low, high)
  local rows = {}
  for i = 1, count do
    rows[i] = {}
    for j = 1, inputs do rows[i][j] = low + (high - low) * math.random() end
  end
  return rows
end

local function as_table(rows, sites)
  local columns = {}
  for j = 1, #rows[1] do columns["x" .. j] = gp.array(rows):column(j) end
  columns.site = {}
  for i = 1, #rows do columns.site[i] = sites[i % #sites + 1] end
  return columns
end

--- Completes a problem: y, the mean, one of the kinds of noise, and points near and far.
local function problem(rows, kernel, noises)
  local inputs, names, sites = #rows[1], {}, {"north", "south"}
  for j = 1, inputs do names[j] = "x" .. j end
  local columns = as_table(rows, sites)
  columns.y = 2 + columns.x1:sin() + 0.3 * columns[names[inputs]] + 0.2 * gp.randn(#rows)
  local spec = {x = names, y = "y", kernel = fill(kernel),
                mean = pick{"zero", "constant", "linear"}}
  local noise = pick(noises)
  if noise == "errors" or noise == "both" or noise == "equal errors" then
    columns.error = 0.1 + (noise == "equal errors" and 0 or 0.3) * gp.rand(#rows)
    spec.errors = "error"
  end
  if noise == "levels" then spec.noise = {by = "site"} end
  if noise ~= "levels" and noise ~= "errors" then spec.noise = between(0.01, 0.3) end
  spec.data = gp.table(columns)
  local at = scattered(9, inputs, 0, 6)
  at[#at + 1], at[#at + 2] = rows[1], rows[#rows]
  for _, far in ipairs{6.5, 8, 11, 40} do at[#at + 1] = scattered(1, inputs, far, far + 1)[1] end
  return {spec = spec, at = gp.table(as_table(at, sites)),
          name = ("%s, %d rows, %s mean, %s"):format(spec.kernel, #rows, spec.mean, noise)}
end

local any_noise = {"uniform", "errors", "both", "levels"}

local function with_repeats(rows)
  for _ = 1, 3 do rows[math.random(#rows)] = pick(rows) end
  return rows
end

problems.statespace = {
  "ou{variance=V, length=L}",
  "matern32{variance=V, length=L} + constant{variance=V}",
  "matern52{variance=V, length=L} * cosine{period=P} + ou{variance=V, length=L}",
  "sho{variance=V, period=P, quality=P} + brownian{variance=V}",
  "matern{variance=V, length=L, nu=fixed(2.5)} + linear{variance=V}",
  "sho{variance=V, period=P, quality=0.3} * ou{length=L}",
  make = function(kernel)
    return problem(with_repeats(scattered(math.random(20, 90), 1, 0, 6)), kernel, any_noise)
  end,
}

problems.lowrank = {
  {1, 700, "se{variance=V, length=L}"},
  {1, 90, "se{variance=V, length=L} * periodic{length=P, period=P} + rq{variance=V, length=L}"},
  {1, 150, "se{variance=V, length=L} + polynomial{variance=0.01, offset=V, degree=2}"},
  {1, 40, "ou{variance=V, length=L}"},
  {1, 100, "changepoint(se{variance=V, length=L}, se{variance=V, length=L}, {at=3, width=L})"},
  {2, 200, "se{variance=V, length={P, P}}"},
  {3, 120, "linear{variance=V} + se{variance=V, length=L, dims={2}}"},
  make = function(case)
    local inputs, count, kernel = table.unpack(case)
    return problem(with_repeats(scattered(count + math.random(9), inputs, 0, 6)), kernel, any_noise)
  end,
}

problems.distributed = {
  {1, 20, "ou{variance=V, length=L} + se{variance=V, length=L}"},
  {2, 97, "matern32{variance=V, length={L, L}} * periodic{length=P, period=P}"},
  make = problems.lowrank.make,
}

problems.inducing = {
  {1, 50, "ou{variance=V, length=L} + se{variance=V, length=L}"},
  {2, 90, "matern32{variance=V, length={L, L}} + linear{variance=V}"},
  {4, 70, "se{variance=V, length={P, P, P, P}}"},
  {3, 60, "matern52{variance=V, length=L} * periodic{length=P, period=P, dims={1}}"},
  {1, 40, "changepoint(ou{variance=V, length=L}, ou{variance=V, length=L}, {at=3, width=L})"},
  make = problems.lowrank.make,
}

--- x1 is a number, x2 and x3 are crossed groups, and x4 has groups within those of x2.
local function grouped(count, first, second)
  local rows = scattered(count, 1, 0, 6)
  for _, row in ipairs(rows) do
    row[2], row[3] = math.random(first), math.random(second)
    row[4] = row[2] + math.random(3) / 4
  end
  return rows
end

problems.groups = {
  {"white{variance=V, dims=2}", 60, 25, 1},
  {"white{variance=V, dims=2} * random_line{ratio=L, cor=-0.4, dims=1} + white{variance=V, dims=4}",
   90, 9, 1},
  {"white{variance=V, dims=2} + white{variance=V, dims=3} * linear{dims=1}", 150, 60, 40},
  {"se{variance=V, length=P, dims=1} + white{variance=V, dims={2, 3}} + white{variance=V, dims=3}",
   120, 8, 4},
  {"matern32{variance=V, length=L, dims={3, 4}} + ou{variance=V, length=L, dims=1} * white{dims=2}",
   150, 3, 7},
  {"white{variance=V, dims=3} * random_plane{ratio={L, L}, cor=0.3, partial=0.5, dims={1, 2}}",
   70, 5, 6},
  make = function(case)
    local rows = grouped(table.unpack(case, 2))
    local p = problem(with_repeats(rows), case[1], any_noise)
    -- Some points are in groups that have rows, in combinations that may have none.
    for i = 1, 6 do
      for j = 2, 4 do p.at["x" .. j][i] = pick(rows)[j] end
    end
    return p
  end,
}

--- Each axis is {levels, inputs}.
local function shuffled_grid(axes)
  local rows = {{}}
  for _, axis in ipairs(axes) do
    local longer = {}
    for _, level in ipairs(scattered(axis[1], axis[2] or 1, 0, 6)) do
      for _, row in ipairs(rows) do
        longer[#longer + 1] = table.move(level, 1, #level, #row + 1, {table.unpack(row)})
      end
    end
    rows = longer
  end
  return gp.array(rows)[gp.permutation(#rows)]:list()
end

problems.grid = {
  {"se{variance=V, length={L, L}}", {7}, {12}},
  {"se{variance=V, length=L}", {5}, {3}, {6}},
  {"matern32{variance=V, length=L, dims={1}} * ou{length=L, dims={2}}", {70}, {3}},
  {"matern52{variance=V, length=L, dims={1, 2}} * brownian{dims={3}}", {11, 2}, {8}},
  {"se{variance=V, length={L, L, L}}", {9, 2}, {6}},
  {"(rq{variance=V, length=L, dims={1}} + linear{variance=V, dims={1}}) * se{length=L}", {8}, {8}},
  {"periodic{variance=V, length=P, period=P} * ou{length=L, dims={4}}", {3}, {4}, {2}, {5}},
  make = function(case)
    return problem(shuffled_grid{table.unpack(case, 2)}, case[1], {"uniform", "equal errors"})
  end,
}

return problems
