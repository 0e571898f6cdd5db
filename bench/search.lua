-- A default kernel search, as a side of the benchmark. Its description starts with named figures.
-- usage: covary bench/search.lua TASK COUNT [FILE [KERNEL [TEST_FILE]]]; a COUNT of 0 is no budget
local gp = require "covary"

local count = tonumber(arg[2]) > 0 and tonumber(arg[2]) or nil
local tasks = {}

--- The last column is y.
local function options_for(path)
  local data = gp.read(path)
  local names = gp.names(data)
  return {data = data, y = names[#names], x = "rest"}
end

--- Beside the search, the kernel that it should match is fitted, outside the time.
function tasks.file(path, kernel, test_path)
  local given, start = options_for(path), gp.clock()
  given.count = count
  local found = gp.search(given)
  local seconds, period, trends = gp.clock() - start, 0 / 0, 0
  local strongest = 0
  for _, term in ipairs(found.best:describe()) do
    if term.kind == "cycle" and term.sd > strongest then
      strongest, period = term.sd, term.period
    end
    if term.kind == "trend" or term.kind == "line" then trends = trends + 1 end
  end
  given.count, given.kernel = nil, kernel
  local rival <close> = gp.model(given)
  local figures = ("period=%.6g trends=%d gain=%.6g"):format(period, trends,
                                                             rival:fit().bic - found[1].bic)
  if test_path then
    local test = gp.read(test_path)
    local function rmse(m) return gp.score(test[given.y], m:predict(test)).rmse end
    figures = ("%s rmse=%.6g rival=%.6g"):format(figures, rmse(found.best), rmse(rival))
  end
  return seconds, found[1].bic, ("%s; %d tried: %s"):format(figures, found.tried, found[1].outline)
end

--- Each seed has its own noise, at even and at uneven places by turns.
function tasks.noise()
  local SEEDS, ROWS, start, found = 20, 150, gp.clock(), 0
  for seed = 1, SEEDS do
    local x = seed % 2 == 0 and gp.linspace(0, 1, ROWS) or gp.rand(ROWS, {seed = -seed})
    local best = gp.search{x = x, y = gp.randn(ROWS, {seed = seed}), seed = seed, count = count}[1]
    if best.outline ~= "noise alone" then found = found + 1 end
  end
  return (gp.clock() - start) / SEEDS, found, ("found=%d; of %d sets"):format(found, SEEDS)
end

io.stdout:setvbuf("line")
print("ready")
for _ in io.lines() do print(("%.9g %.17g %s"):format(tasks[arg[1]](table.unpack(arg, 3)))) end
